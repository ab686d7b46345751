"""Stores jobs' hidden inputs, encrypted, for only as long as an attempt may need them."""

from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.db.database import Sql
from stepwell.resources.payloads.sealing import Contents, unseal


async def keep(
    sql: Sql, keyring: Keyring, job_id: UUID, input_: Json, masker: Masker | None = None
) -> None:
    await sql.execute(
        "INSERT INTO hidden_inputs (job_id, sealed, key_id) VALUES ($1, $2, $3)",
        job_id,
        Contents.found_by(masker or Masker(), encode(input_)).sealed(keyring),
        keyring.current_id,
    )


async def read(sql: Sql, keyring: Keyring, job_id: UUID, masker: Masker) -> bytes:
    """Return the JSON of a job's hidden input, which is null once it has been dropped."""
    row = await sql.fetchrow("SELECT sealed, key_id FROM hidden_inputs WHERE job_id = $1", job_id)
    return unseal(keyring, row["sealed"], row["key_id"], masker) if row else b"null"


async def release(sql: Sql, job_id: UUID, retry_id: UUID | None) -> None:
    """Pass a hidden input on to the job's retry, or drop it.

    The hash of the job's bucket key is dropped too, since it could betray the input.
    """
    if retry_id:
        await sql.execute(
            "UPDATE hidden_inputs SET job_id = $2 WHERE job_id = $1", job_id, retry_id
        )
    else:
        await sql.execute("DELETE FROM hidden_inputs WHERE job_id = $1", job_id)
    await sql.execute("UPDATE jobs SET key_hash = NULL WHERE id = $1", job_id)
