"""Stores the markers with which users' code keeps an effect from repeating.

Keys are hashed, and values are encrypted.
"""

import hashlib
import json
from dataclasses import dataclass
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.db.database import Sql
from stepwell.resources.payloads.sealing import Contents, unseal


@dataclass(frozen=True)
class Marker:
    """One idempotency key, among those of one job template or automation."""

    definition_id: UUID
    key: str

    @property
    def _digest(self) -> bytes:
        return hashlib.sha256(encode([str(self.definition_id), self.key])).digest()

    async def claim(self, sql: Sql, token: UUID, seconds: float) -> bool:
        """Tell whether this token is the first. The same token gets the same answer again."""
        claimed = await sql.fetch(
            """
            INSERT INTO idempotency_markers AS m (digest, token, expires_at)
            VALUES ($1, $2, now() + make_interval(secs => $3))
            ON CONFLICT (digest) DO UPDATE
            SET token = $2, expires_at = excluded.expires_at, sealed = NULL, key_id = NULL
            WHERE m.expires_at <= now() OR m.token = $2
            RETURNING 1
            """,
            self._digest,
            token,
            seconds,
        )
        return bool(claimed)

    async def put(
        self, sql: Sql, keyring: Keyring, masker: Masker, value: Json, seconds: float
    ) -> None:
        await sql.execute(
            """
            INSERT INTO idempotency_markers (digest, sealed, key_id, expires_at)
            VALUES ($1, $2, $3, now() + make_interval(secs => $4))
            ON CONFLICT (digest) DO UPDATE
            SET sealed = $2, key_id = $3, expires_at = excluded.expires_at
            """,
            self._digest,
            Contents.found_by(masker, encode(value)).sealed(keyring),
            keyring.current_id,
            seconds,
        )

    async def get(self, sql: Sql, keyring: Keyring, masker: Masker) -> Json:
        row = await sql.fetchrow(
            """
            SELECT sealed, key_id FROM idempotency_markers
            WHERE digest = $1 AND expires_at > now() AND sealed IS NOT NULL
            """,
            self._digest,
        )
        if row is None:
            return None
        sealed, key_id = row
        return json.loads(unseal(keyring, sealed, key_id, masker))

    async def release(self, sql: Sql) -> None:
        await sql.execute("DELETE FROM idempotency_markers WHERE digest = $1", self._digest)


async def drop_expired(sql: Sql) -> None:
    await sql.execute(
        """
        DELETE FROM idempotency_markers WHERE expires_at <= now() AND digest IN (
            SELECT digest FROM idempotency_markers WHERE expires_at <= now() LIMIT 10000
        )
        """
    )
