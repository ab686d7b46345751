"""Encryption at rest, under keys that can be rotated."""

import hashlib

from cryptography.fernet import Fernet

from stepwell.core.errors import Failure, SetupError


def new_key() -> str:
    return Fernet.generate_key().decode()


class Keyring:
    def __init__(self, keys: str) -> None:
        """Take a comma list of keys. The first encrypts, and all decrypt."""
        try:
            self._keys = {_id_of(key.strip()): Fernet(key.strip()) for key in keys.split(",")}
        except ValueError:
            raise SetupError(
                "STEPWELL_ENCRYPTION_KEYS must be a comma list of keys from `stepwell keygen`."
            ) from None
        self.current_id = next(iter(self._keys))
        self._digest_key = hashlib.sha256(f"digest {keys.split(',')[0].strip()}".encode()).digest()
        self._given = keys

    def __reduce__(self) -> tuple[type["Keyring"], tuple[str]]:
        """Let a subprocess be handed the keyring. A Fernet itself cannot be pickled."""
        return Keyring, (self._given,)

    @property
    def retired_ids(self) -> list[str]:
        return list(self._keys)[1:]

    def seal(self, data: bytes) -> bytes:
        """Encrypt data with the current key. The caller stores `current_id` beside the result."""
        return self._keys[self.current_id].encrypt(data)

    def digest(self, *parts: bytes | memoryview) -> bytes:
        """Hash the parts in a way that nobody can repeat without the current key."""
        digest = hashlib.blake2b(key=self._digest_key)
        for part in parts:
            digest.update(len(part).to_bytes(8))
            digest.update(part)
        return digest.digest()

    def unseal(self, sealed: bytes, key_id: str) -> bytes:
        if key_id not in self._keys:
            raise Failure(
                "encryption_key_missing",
                f"The data is encrypted with key {key_id}, which STEPWELL_ENCRYPTION_KEYS lacks.",
            )
        return self._keys[key_id].decrypt(sealed)


def _id_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:12]
