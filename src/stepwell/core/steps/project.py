"""The step that gets or saves the files of a project."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import Name, Reference
from stepwell.core.errors import Problem
from stepwell.core.files import FILES_PER_GET, check_place
from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.steps.base import EffectStep
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.strictly import has_gap
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in


class ProjectStep(EffectStep):
    """Gets references to a project's files, or saves a file in it."""

    entry = Entry(
        label="Project files",
        family=Family.DATA,
        about="Get or save files",
        guide=(
            "`project`, `operation` (get, save), `path`, `file`, `limit`. Gives file references."
        ),
        blank={"operation": "get"},
    )

    type: Literal["project"]
    project: Name
    operation: Literal["get", "save"]
    path: str | None = None
    """A file, or a folder such as invoices/. Left out, it is the whole project."""
    file: Json = None
    """The reference to save. Left out, it is the step's one input item."""
    limit: int = Field(FILES_PER_GET, ge=1, le=FILES_PER_GET)

    @property
    def acts(self) -> bool:
        return self.operation != "get"

    @property
    def gives_several(self) -> bool:
        return self.operation == "get" and self.limit != 1 and (self.path or "/").endswith("/")

    def references(self) -> Iterator[Reference]:
        action = Action.READ if self.operation == "get" else Action.WRITE
        yield Reference(("project",), Kind.PROJECT, self.project, action)

    def mentions(self) -> Iterator[Mention]:
        yield from mentions_in(self.path, "path")
        yield from mentions_in(self.file, "file")

    def problems(self) -> Iterator[Problem]:
        unused = "file" if self.operation == "get" else "limit"
        if unused in self.model_fields_set:
            yield Problem((unused,), f'"{self.operation}" takes no "{unused}".')
        if isinstance(self.file, str) and not holds_variable(self.file):
            yield Problem(("file",), '"file" is a reference, such as "{{steps.ID.output[0]}}".')
        if self.path is not None and not holds_variable(self.path):
            try:
                check_place(self.path)
            except ValueError as error:
                yield Problem(("path",), str(error))

    def request(self, variables: Variables) -> Json:
        """Return the request, in which `path` or `file` is null if a variable had no value."""
        request: Json = {"project": self.project, "operation": self.operation}
        if self.path is not None:
            path = variables.resolve_wholly(self.path)
            # What is left of such a path would name another file, or all of its folder.
            is_lost = isinstance(path, Unresolved) or has_gap(self.path, variables, (None, ""))
            request["path"] = None if is_lost else as_text(path) or None
        if self.file is not None:
            file = variables.resolve_wholly(self.file)
            request["file"] = None if isinstance(file, Unresolved) else file
        return request | ({"limit": self.limit} if self.operation == "get" else {})
