"""An implementation of `api.files` that keeps files in memory."""

import base64
from collections.abc import Mapping
from uuid import UUID, uuid5

from pydantic import Field

from stepwell.core.file_references import ClaimedFile, file_reference
from stepwell.core.files import FileName, mime_type_of
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.testing.errors import MissingStandIn


class Create(Model):
    name: FileName
    content: str
    mime: str | None = None


class Read(Model):
    file: Json
    offset: int = Field(0, ge=0)
    length: int | None = Field(None, ge=0)


class MemoryFiles:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name: text.encode(errors="replace") for name, text in given.items()}
        self._by_id: dict[UUID | None, bytes] = {}
        self.created: dict[str, bytes] = {}
        """The content of the last file that was created under each name."""

    def create(self, call: Create) -> Json:
        """Create a file, with an id from its name and content, so that every run gives the same."""
        id_ = uuid5(UUID(int=0), f"{call.name}/{call.content}")
        content = self._by_id[id_] = self.created[call.name] = base64.b64decode(call.content)
        return file_reference(id_, call.name, len(content), mime_type_of(call.name, call.mime))

    def read(self, call: Read) -> str:
        claim = ClaimedFile.of(call.file)
        if (content := self._by_id.get(claim.id, self._given.get(claim.name))) is None:
            raise MissingStandIn(
                f'Code reads the file "{claim.name}". Give its text under "files".'
            )
        end = None if call.length is None else call.offset + call.length
        return base64.b64encode(content[call.offset : end]).decode()
