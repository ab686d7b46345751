"""Stores OAuth tokens and the authorizations that lead to them, both encrypted."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID, uuid4

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import Json, encode
from stepwell.db.database import Sql
from stepwell.db.rows import Row


@dataclass(frozen=True)
class Tokens:
    access: str
    refresh: str | None
    fresh_for: float | None
    """The seconds for which the access token may be used, counted from when it was issued."""


_AUTHORIZATION = "id, connection_id, stage, terms, sealed, key_id, asked_by, error"


@dataclass(frozen=True)
class GrantRow(Row):
    """The tokens that a provider gave for a connection."""

    QUERY = """
        SELECT connection_id, generation, sealed, key_id, revocation, connected_by, connected_at,
            coalesce(stale_at <= now(), false) AS is_stale
        FROM oauth_grants
    """

    connection_id: UUID
    generation: UUID
    """An id that changes whenever the tokens do."""
    sealed: bytes
    key_id: str
    revocation: str | None
    connected_by: str
    connected_at: datetime
    is_stale: bool


@dataclass(frozen=True)
class AuthorizationRow(Row):
    """One visit to a provider's consent page, from the link to the exchange of its code."""

    QUERY = f"SELECT {_AUTHORIZATION} FROM oauth_authorizations"

    id: UUID
    connection_id: UUID
    stage: Literal["offered", "answered", "taken", "done"]
    terms: bytes
    sealed: bytes
    key_id: str
    asked_by: str
    error: str | None


def unsealed(keyring: Keyring, row: GrantRow | AuthorizationRow) -> Json:
    return json.loads(keyring.unseal(row.sealed, row.key_id))


def _sealed(keyring: Keyring, value: Mapping[str, Json]) -> tuple[bytes, str]:
    return keyring.seal(encode(value)), keyring.current_id


async def grant(sql: Sql, connection_id: UUID, terms: bytes) -> GrantRow | None:
    query = f"{GrantRow.QUERY} WHERE connection_id = $1 AND terms = $2"
    return await GrantRow.first(sql, query, connection_id, terms)


async def put_grant(
    sql: Sql, keyring: Keyring, authorization: AuthorizationRow, tokens: Tokens
) -> None:
    await sql.execute(
        """
        INSERT INTO oauth_grants (connection_id, terms, connected_by, sealed, key_id, stale_at)
        VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))
        ON CONFLICT (connection_id) DO UPDATE
        SET terms = $2, connected_by = $3, sealed = $4, key_id = $5, stale_at = excluded.stale_at,
            generation = DEFAULT, refreshing_until = NULL, revocation = NULL, connected_at = now()
        """,
        authorization.connection_id,
        authorization.terms,
        authorization.asked_by,
        *_sealed(keyring, asdict(tokens)),
        tokens.fresh_for,
    )


async def delete_grant(sql: Sql, connection_id: UUID) -> None:
    await sql.execute("DELETE FROM oauth_grants WHERE connection_id = $1", connection_id)


async def claim_refresh(sql: Sql, seen: GrantRow, seconds: float) -> bool:
    """Take the lease on a refresh. A lock would hold a transaction while the provider answers."""
    return bool(
        await sql.fetch(
            """
            UPDATE oauth_grants SET refreshing_until = now() + make_interval(secs => $3)
            WHERE connection_id = $1 AND generation = $2 AND revocation IS NULL
                AND coalesce(refreshing_until <= now(), true)
            RETURNING 1
            """,
            seen.connection_id,
            seen.generation,
            seconds,
        )
    )


async def finish_refresh(sql: Sql, keyring: Keyring, seen: GrantRow, tokens: Tokens) -> None:
    await sql.execute(
        """
        UPDATE oauth_grants SET sealed = $3, key_id = $4, generation = DEFAULT, revocation = NULL,
            stale_at = now() + make_interval(secs => $5), refreshing_until = NULL
        WHERE connection_id = $1 AND generation = $2
        """,
        seen.connection_id,
        seen.generation,
        *_sealed(keyring, asdict(tokens)),
        tokens.fresh_for,
    )


async def fail_refresh(sql: Sql, seen: GrantRow, revocation: str | None) -> None:
    await sql.execute(
        """
        UPDATE oauth_grants SET refreshing_until = NULL, revocation = $3
        WHERE connection_id = $1 AND generation = $2
        """,
        seen.connection_id,
        seen.generation,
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
    """Store a new authorization, and remove those that have long expired.

    `fields` are what the exchange of the code will need.
    """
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
    """Add the provider's code to an authorization, only once. Call it in a transaction."""
    row = await AuthorizationRow.first(
        sql,
        f"""
        UPDATE oauth_authorizations SET stage = 'answered'
        WHERE state_hash = $1 AND stage = 'offered' AND expires_at > now()
        RETURNING {_AUTHORIZATION}
        """,
        state_hash,
    )
    if row:
        await sql.execute(
            "UPDATE oauth_authorizations SET sealed = $2, key_id = $3 WHERE id = $1",
            row.id,
            *_sealed(keyring, {**unsealed(keyring, row), "code": code}),
        )
    return row.id if row else None


async def take(sql: Sql, id_: UUID) -> AuthorizationRow | None:
    """Take an answered authorization once. A provider that sees a code twice may revoke it."""
    return await AuthorizationRow.first(
        sql,
        f"""
        UPDATE oauth_authorizations SET stage = 'taken'
        WHERE id = $1 AND stage = 'answered'
        RETURNING {_AUTHORIZATION}
        """,
        id_,
    )


async def close(sql: Sql, id_: UUID, error: str | None) -> None:
    await sql.execute(
        "UPDATE oauth_authorizations SET stage = 'done', error = $2 WHERE id = $1", id_, error
    )


async def authorization(sql: Sql, id_: UUID) -> AuthorizationRow | None:
    return await AuthorizationRow.first(sql, f"{AuthorizationRow.QUERY} WHERE id = $1", id_)
