"""Routes that apply definitions, and the same five routes for each kind of definition."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.authoring import definitions as service
from stepwell.authoring.apply import Applied, apply
from stepwell.authoring.definitions import DefinitionView, DemoData, SavedView
from stepwell.core.access import Kind
from stepwell.core.base_definition import Name
from stepwell.core.definitions.kinds import KINDS
from stepwell.core.errors import Invalid, Problem
from stepwell.core.jsonvalue import Json, type_of
from stepwell.core.model import Model, may_be_raw
from stepwell.core.phrases import plural
from stepwell.db.paging import Page

router = router_for("Definitions")

AllowDataLoss = Annotated[bool, Query(alias="allowDataLoss")]


class ApplyRequest(Model):
    definitions: Annotated[list[Json], Field(min_length=1), may_be_raw]
    """The definitions to apply, as /schema.json describes them."""


@router.post("/apply", response_model=Applied)
async def apply_definitions(
    backend: Services,
    caller: Caller,
    body: ApplyRequest,
    dry_run: Annotated[bool, Query(alias="dryRun")] = False,
    activate: Annotated[bool, Query(description="Activate changed components.")] = True,
    allow_data_loss: AllowDataLoss = False,
) -> Response:
    """Create or update definitions, all or nothing."""
    if type_of(body.definitions) != "list":
        message = '"definitions" must be a list, not an object.'
        raise Invalid(message, [Problem(("definitions",), message)])
    return answer(
        await apply(
            backend,
            caller,
            body.definitions,
            dry_run=dry_run,
            activate=activate,
            allow_data_loss=allow_data_loss,
        )
    )


@router.get("/automations/{name}/demo-data", response_model=DemoData)
async def get_demo_data(backend: Services, caller: Caller, name: Name) -> Response:
    """Get the draft's demo data or, if it has none, a proposal from the variables in use."""
    return answer(await service.demo_data(backend, caller, name))


def _add_routes(kind: Kind) -> None:
    path, noun = f"/{plural(kind)}", kind.replace("-", "_")

    @router.get(path, response_model=Page[DefinitionView], name=f"list_{plural(noun)}")
    async def list_(
        backend: Services, caller: Caller, window: Paging, deleted: bool = False
    ) -> Response:
        return answer(await service.list_of_kind(backend, caller, kind, window, deleted=deleted))

    @router.get(f"{path}/{{name}}", response_model=DefinitionView, name=f"get_{noun}")
    async def get(backend: Services, caller: Caller, name: Name) -> Response:
        return answer(await service.get(backend, caller, kind, name))

    @router.put(f"{path}/{{name}}", response_model=SavedView, name=f"put_{noun}")
    async def put(
        backend: Services,
        caller: Caller,
        name: Name,
        body: dict[str, Json],
        allow_data_loss: AllowDataLoss = False,
    ) -> Response:
        """Create or replace a definition, in the form that GET gives.

        Replacing one needs its present `version`, and is answered with 409 otherwise.
        """
        saved = await service.put(
            backend, caller, kind, name, body, allow_data_loss=allow_data_loss
        )
        return answer(saved, 200 if body.get("version") is not None else 201)

    @router.delete(f"{path}/{{name}}", response_model=DefinitionView, name=f"delete_{noun}")
    async def delete(backend: Services, caller: Caller, name: Name) -> Response:
        return answer(await service.delete(backend, caller, kind, name))

    @router.post(f"{path}/{{name}}/restore", response_model=DefinitionView, name=f"restore_{noun}")
    async def restore(backend: Services, caller: Caller, name: Name) -> Response:
        return answer(await service.restore(backend, caller, kind, name))


for _kind in KINDS:
    _add_routes(_kind)
