"""OAuth tokens, and the authorizations that lead to them. Both are encrypted."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from uuid import UUID, uuid4

import asyncpg

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import Json, encode
from stepwell.db.database import Sql


@dataclass(frozen=True)
class Tokens:
    access: str
    refresh: str | None
    fresh_for: float | None
    """Seconds from when they were issued."""


def unsealed(keyring: Keyring, row: asyncpg.Record) -> Json:
    return json.loads(keyring.unseal(row["sealed"], row["key_id"]))


def _sealed(keyring: Keyring, value: Mapping[str, Json]) -> tuple[bytes, str]:
    return keyring.seal(encode(value)), keyring.current_id


async def grant(sql: Sql, connection_id: UUID, terms: bytes) -> asyncpg.Record | None:
    return await sql.fetchrow(
        """
        SELECT *, coalesce(stale_at <= now(), false) AS is_stale
        FROM oauth_grants WHERE connection_id = $1 AND terms = $2
        """,
        connection_id,
        terms,
    )


async def put_grant(
    sql: Sql, keyring: Keyring, authorization: asyncpg.Record, tokens: Tokens
) -> None:
    await sql.execute(
        """
        INSERT INTO oauth_grants (connection_id, terms, connected_by, sealed, key_id, stale_at)
        VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))
        ON CONFLICT (connection_id) DO UPDATE
        SET terms = $2, connected_by = $3, sealed = $4, key_id = $5, stale_at = excluded.stale_at,
            generation = DEFAULT, refreshing_until = NULL, revocation = NULL, connected_at = now()
        """,
        *(authorization[key] for key in ("connection_id", "terms", "asked_by")),
        *_sealed(keyring, asdict(tokens)),
        tokens.fresh_for,
    )


async def delete_grant(sql: Sql, connection_id: UUID) -> None:
    await sql.execute("DELETE FROM oauth_grants WHERE connection_id = $1", connection_id)


async def claim_refresh(sql: Sql, seen: asyncpg.Record, seconds: float) -> bool:
    """A lease and not a lock, since no transaction may stay open while the provider answers."""
    return bool(
        await sql.fetch(
            """
            UPDATE oauth_grants SET refreshing_until = now() + make_interval(secs => $3)
            WHERE connection_id = $1 AND generation = $2 AND revocation IS NULL
                AND coalesce(refreshing_until <= now(), true)
            RETURNING 1
            """,
            seen["connection_id"],
            seen["generation"],
            seconds,
        )
    )


async def finish_refresh(sql: Sql, keyring: Keyring, seen: asyncpg.Record, tokens: Tokens) -> None:
    await sql.execute(
        """
        UPDATE oauth_grants SET sealed = $3, key_id = $4, generation = DEFAULT, revocation = NULL,
            stale_at = now() + make_interval(secs => $5), refreshing_until = NULL
        WHERE connection_id = $1 AND generation = $2
        """,
        seen["connection_id"],
        seen["generation"],
        *_sealed(keyring, asdict(tokens)),
        tokens.fresh_for,
    )


async def fail_refresh(sql: Sql, seen: asyncpg.Record, revocation: str | None) -> None:
    await sql.execute(
        """
        UPDATE oauth_grants SET refreshing_until = NULL, revocation = $3
        WHERE connection_id = $1 AND generation = $2
        """,
        seen["connection_id"],
        seen["generation"],
        revocation,
    )


async def offer(
    sql: Sql,
    keyring: Keyring,
    connection_id: UUID,
    terms: bytes,
    state_hash: bytes,
    asked_by: str,
    fields: Mapping[str, str],
    seconds: float,
) -> None:
    """`fields` are what the exchange of the code will need. Old authorizations go meanwhile."""
    await sql.execute("DELETE FROM oauth_authorizations WHERE expires_at < now() - interval '1h'")
    await sql.execute(
        """
        INSERT INTO oauth_authorizations
            (id, connection_id, terms, state_hash, asked_by, sealed, key_id, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, now() + make_interval(secs => $8))
        """,
        *(uuid4(), connection_id, terms, state_hash, asked_by),
        *_sealed(keyring, fields),
        seconds,
    )


async def answer(sql: Sql, keyring: Keyring, state_hash: bytes, code: str) -> UUID | None:
    """Adds the code to an authorization, once. In a transaction."""
    row = await sql.fetchrow(
        """
        UPDATE oauth_authorizations SET stage = 'answered'
        WHERE state_hash = $1 AND stage = 'offered' AND expires_at > now() RETURNING *
        """,
        state_hash,
    )
    if row:
        await sql.execute(
            "UPDATE oauth_authorizations SET sealed = $2, key_id = $3 WHERE id = $1",
            row["id"],
            *_sealed(keyring, {**unsealed(keyring, row), "code": code}),
        )
    return row["id"] if row else None


async def take(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    """Once: a provider that sees a code twice may revoke what it gave for it."""
    return await sql.fetchrow(
        """
        UPDATE oauth_authorizations SET stage = 'taken'
        WHERE id = $1 AND stage = 'answered' RETURNING *
        """,
        id_,
    )


async def close(sql: Sql, id_: UUID, error: str | None) -> None:
    await sql.execute(
        "UPDATE oauth_authorizations SET stage = 'done', error = $2 WHERE id = $1", id_, error
    )


async def authorization(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    return await sql.fetchrow("SELECT * FROM oauth_authorizations WHERE id = $1", id_)
