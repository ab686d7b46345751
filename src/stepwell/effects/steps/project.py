"""The effect of the `project` step: getting files from a project, or saving one in it."""

from stepwell.core.errors import Invalid
from stepwell.core.file_references import ClaimedFile
from stepwell.core.files import check_place
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import Result
from stepwell.core.steps.project import ProjectStep
from stepwell.db.paging import Window
from stepwell.effects.files import file_user, save_in_project
from stepwell.effects.steps.call import StepCall
from stepwell.resources.change import Change
from stepwell.resources.files.service import note_use
from stepwell.resources.projects import service


async def perform(step: ProjectStep, call: StepCall) -> Result:
    request = step.request(call.variables)
    if lacking := [key for key in ("path", "file") if request.get(key, True) is None]:
        outcome = "no file matches" if step.operation == "get" else "nothing was saved"
        call.notes.warn(f'A variable in "{lacking[0]}" has no value, so {outcome}.')
        return Result([])
    if step.operation == "get":
        return await _get(step, call, request.get("path"))
    user, claim = await file_user(call.actor), ClaimedFile.of(request.get("file", call.items))

    async def save(change: Change) -> list[Json]:
        place = request.get("path", "")
        file = await save_in_project(change, call.actor, user, claim, step.project, place)
        note_use(call.notes, file, f'saved in project "{step.project}"')
        return [file.reference]

    return await call.exactly_once(save)


async def _get(step: ProjectStep, call: StepCall, place: str | None) -> Result:
    try:
        place = place and check_place(place)
    except ValueError as error:
        raise Invalid(f'With its variables filled in, "path" is not valid: {error}') from None
    window = Window(limit=step.limit)
    page = await service.newest(call.actor.backend, call.owner, step.project, place, window)
    call.notes.detail.update(count=len(page.items), hasMore=bool(page.next_cursor))
    if page.next_cursor and "limit" not in step.model_fields_set:
        call.notes.warn(f"There are more files than the newest {step.limit}, which this gives.")
    return Result([row.file.reference for row in page.items])
