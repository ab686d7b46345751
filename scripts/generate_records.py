"""Write the Python client's records from the views that the API answers with.

Usage: python scripts/generate_records.py

The client cannot import the views themselves, which would load the whole server with them.
"""

import subprocess
import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin
from uuid import UUID

from stepwell.authoring.apply import Applied
from stepwell.authoring.definitions import DefinitionView
from stepwell.core.status import Status
from stepwell.core.view import View
from stepwell.resources.approvals.service import ApprovalView
from stepwell.resources.databases.writing import Written
from stepwell.resources.deliveries.service import DeliveryView
from stepwell.resources.executions.reading import ExecutionView
from stepwell.resources.incidents.views import IncidentView
from stepwell.resources.jobs.views import JobView, LogLineView
from stepwell.resources.payloads.bounding import Omitted
from stepwell.resources.payloads.paging import PayloadPage
from stepwell.resources.projects.service import ProjectFileView
from stepwell.resources.runs.views import RunView
from stepwell.resources.secrets.service import SecretView
from stepwell.resources.storage.service import EntryView
from stepwell.resources.subscriptions.history import EventSummary, EventView

RECORDS = Path(__file__).parents[1] / "src/stepwell/client/records.py"

VIEWS = (
    *(JobView, LogLineView, RunView, EventView, DeliveryView, ApprovalView, IncidentView),
    *(DefinitionView, Applied, SecretView, Written, ProjectFileView, EntryView, PayloadPage),
)
"""Each of these becomes a record, and so does every view that it holds or extends."""

_RENAMED = {EntryView: "StoredFile"}
"""Every other record has its view's name, without the word View."""

_METHODS = {
    RunView: '''
    def step(self, id_: str) -> Step:
        """Return the step that has this id. Raises KeyError if there is none."""
        return {step.id: step for step in self.steps}[id_]
''',
    DefinitionView: '''
    @property
    def document(self) -> dict[str, Json]:
        """The definition itself, as `apply` takes it."""
        with_id = {**(self.model_extra or {}), "id": self.id}
        return with_id if has_own_id(with_id) else dict(self.model_extra or {})
''',
}

_HEAD = '''
# Written by scripts/generate_records.py from the API's views. Change those, and run it again.
"""The records that the API answers with."""

from datetime import datetime

from pydantic import ConfigDict

from stepwell.client.base_records import Downloadable, Identified, Omitting, Record, Tracked
from stepwell.core.definitions.shown import has_own_id
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
'''


class Module:
    """The source of the records, with each class after those that it refers to."""

    def __init__(self) -> None:
        self.classes: dict[type[View], str] = {}

    def add(self, view: type[View]) -> str:
        """Write the view's record unless it is there already, and return the record's name."""
        name = _RENAMED.get(view) or view.__name__.removesuffix("View")
        if view not in self.classes:
            lines = [f"class {name}({self._bases_of(view)}):", *self._body_of(view)]
            self.classes[view] = "\n    ".join(lines) + "\n" + _METHODS.get(view, "")
        return name

    def _bases_of(self, view: type[View]) -> str:
        base = "Downloadable" if view is Omitted else self._base_of(view)
        if "omitted" not in view.model_fields or view is PayloadPage:
            return base
        return "Omitting" if base == "Record" else f"{base}, Omitting"

    def _base_of(self, view: type[View]) -> str:
        if view.__base__ is not View:
            return self.add(view.__base__)
        if view in (ExecutionView, EventSummary):
            return "Tracked"
        id_ = view.model_fields.get("id")
        return "Identified" if id_ and id_.annotation in (UUID, UUID | str) else "Record"

    def _body_of(self, view: type[View]) -> list[str]:
        lines = [f'"""{view.__doc__}"""'] if view.__doc__ else []
        if view.model_config.get("extra") == "allow":
            lines.append('model_config = ConfigDict(extra="allow")')
        for name, field in view.model_fields.items():
            if name not in view.__base__.model_fields:
                default = " = {}" if field.exclude_if else ""
                lines.append(f"{name}: {self._type_of(field.annotation)}{default}")
                if field.description:
                    lines.append('"""{}"""'.format(field.description.replace("\n", "\n    ")))
        return lines

    def _type_of(self, annotation: Any) -> str:
        """An id is text to the client. So is a choice of words, to which a server may add."""
        origin, members = get_origin(annotation), get_args(annotation)
        if origin in (Union, UnionType):
            return " | ".join(dict.fromkeys(map(self._type_of, members)))
        if origin in (list, dict):
            return f"{origin.__name__}[{', '.join(map(self._type_of, members))}]"
        if annotation in (Any, NoneType):
            return "Json" if annotation is Any else "None"
        if annotation in (str, int, float, bool, datetime, Status):
            return annotation.__name__
        if origin is Literal or issubclass(annotation, UUID | StrEnum):
            return "str"
        if issubclass(annotation, View):
            return self.add(annotation)
        raise TypeError(f"{annotation} has no counterpart in the client. Add one to _type_of.")


def source() -> str:
    module = Module()
    for view in VIEWS:
        module.add(view)
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", RECORDS]
    unformatted = "\n".join([_HEAD, *module.classes.values()])
    return subprocess.check_output(command, input=unformatted, encoding="utf-8")


if __name__ == "__main__":
    RECORDS.write_text(source(), encoding="utf-8")
