"""Routes for the saved versions of an automation, and for their aliases."""

from typing import Annotated

from fastapi import Path, Response
from pydantic import Field

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.authoring import versions as service
from stepwell.authoring.definitions import SavedView
from stepwell.authoring.versions import AutomationVersion, Validation, VersionSummary
from stepwell.core.base_definition import Name
from stepwell.core.model import Model
from stepwell.core.versions import Alias, VersionName
from stepwell.db.paging import Page

router = router_for("Versions")

_VERSIONS = "/automations/{name}/versions"

Which = Annotated[VersionName, Path(description="A number or an alias.")]


class WithToken(Model):
    version: int | None = None
    """The draft's save token. If the draft has changed since, the answer is 409."""


class NewVersion(WithToken):
    note: str | None = Field(None, max_length=2000)
    alias: Alias | None = None
    """An alias to give the new version. One that exists is moved to it."""


class AliasTarget(Model):
    to: VersionName
    """A version's number, or another alias."""


@router.post(_VERSIONS, response_model=VersionSummary, status_code=201)
async def save_version(backend: Services, caller: Caller, name: Name, body: NewVersion) -> Response:
    """Save the draft as the next version."""
    return answer(
        await service.save(backend, caller, name, body.note, body.alias, body.version), 201
    )


@router.get(_VERSIONS, response_model=Page[VersionSummary])
async def list_versions(backend: Services, caller: Caller, name: Name, window: Paging) -> Response:
    return answer(await service.list_versions(backend, caller, name, window))


@router.get(f"{_VERSIONS}/{{which}}", response_model=AutomationVersion)
async def get_version(backend: Services, caller: Caller, name: Name, which: Which) -> Response:
    return answer(await service.get(backend, caller, name, which))


@router.get(f"{_VERSIONS}/{{which}}/validation", response_model=Validation)
async def validate_version(backend: Services, caller: Caller, name: Name, which: Which) -> Response:
    """Check a version, or `draft`, against the definitions and tools that exist now."""
    return answer(await service.validate(backend, caller, name, which))


@router.post(f"{_VERSIONS}/{{which}}/restore", response_model=SavedView)
async def restore_version(
    backend: Services, caller: Caller, name: Name, which: Which, body: WithToken
) -> Response:
    """Replace the draft with a copy of a version. No version is deleted."""
    return answer(await service.restore(backend, caller, name, which, body.version))


@router.put(f"{_VERSIONS}/aliases/{{alias}}", response_model=VersionSummary)
async def set_alias(
    backend: Services, caller: Caller, name: Name, alias: Alias, body: AliasTarget
) -> Response:
    return answer(await service.set_alias(backend, caller, name, alias, body.to))


@router.delete(f"{_VERSIONS}/aliases/{{alias}}", response_model=VersionSummary)
async def remove_alias(backend: Services, caller: Caller, name: Name, alias: Alias) -> Response:
    return answer(await service.remove_alias(backend, caller, name, alias))
