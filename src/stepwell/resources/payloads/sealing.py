"""JSON that is encrypted together with the secrets in it, and the account that may have them."""

import json
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import encode
from stepwell.core.masking import Masker


@dataclass(frozen=True)
class Contents:
    data: bytes
    secrets: list[str]
    account_id: UUID | None = None
    """The account in whose work the secrets turned up. With None, any work gets them."""

    @classmethod
    def found_by(cls, masker: Masker, data: bytes) -> Self:
        return cls(data, masker.secrets_in(data), masker.account_id)

    @classmethod
    def unsealed(cls, keyring: Keyring, sealed: bytes, key_id: str) -> Self:
        """Decrypt stored contents.

        Their first line lists the secrets and then the account. Either may be left out.
        """
        *header, data = keyring.unseal(sealed, key_id).split(b"\n", 1)
        secrets, _, account = b"".join(header).partition(b"\t")
        return cls(data, json.loads(secrets or b"[]"), UUID(account.decode()) if account else None)

    def sealed(self, keyring: Keyring) -> bytes:
        account = f"\t{self.account_id}" if self.account_id and self.secrets else ""
        return keyring.seal(b"".join([encode(self.secrets), account.encode(), b"\n", self.data]))

    @property
    def masker(self) -> Masker:
        """A masker that knows these secrets and no others."""
        masker = Masker()
        masker.learn(*self.secrets)
        return masker

    @property
    def masked(self) -> bytes:
        return encode(self.masker.value(json.loads(self.data)))

    def given_to(self, masker: Masker) -> bytes:
        """Return the JSON as this work may have it. Work that gets secrets learns to mask them.

        A masker of no account takes on this one, so that what it stores again stays that account's.
        """
        if not self.is_open_to(masker):
            return self.masked
        masker.account_id = masker.account_id or self.account_id
        masker.learn(*self.secrets)
        return self.data

    def is_open_to(self, masker: Masker) -> bool:
        return not masker.account_id or self.account_id in (None, masker.account_id)


def seal(keyring: Keyring, data: bytes, secrets: list[str]) -> bytes:
    """Encrypt JSON together with the secrets that it holds, for whichever work opens it."""
    return Contents(data, secrets).sealed(keyring)


def unseal(keyring: Keyring, sealed: bytes, key_id: str, masker: Masker) -> bytes:
    """Decrypt JSON as the masker's account may have it. The masker learns the secrets in it."""
    return Contents.unsealed(keyring, sealed, key_id).given_to(masker)
