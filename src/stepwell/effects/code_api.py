"""The worker's side of the `api` object. Arguments come from users' code, and may be anything."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from stepwell.core.access import Principal
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.model import problems_in
from stepwell.core.notes import Notes
from stepwell.core.tools.http import HttpInput
from stepwell.effects.actor import Actor
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http


def user_fields(executor: Principal) -> dict[str, Json]:
    return {"id": str(executor.id), "name": executor.name, "kind": executor.kind.value}


@dataclass(frozen=True)
class CodeApi:
    actor: Actor
    load_input: Callable[[], Awaitable[Json]]
    template_input: Json = None

    async def __call__(self, name: str, arguments: list[Json]) -> Json:
        match name, arguments:
            case "input", [None]:
                return await self.load_input()
            case "input", ["templateInputs"] if self.template_input is not None:
                return self.template_input
            case "input", [str(key)]:
                return _only_items_field(await self.load_input(), key)
            case "secret", [str(secret)]:
                return await self.actor.secret(secret)
            case "http", [method, url, dict(options)]:
                return await self._http({"method": method, "url": url, **options})
            case _:
                raise Failure("invalid_arguments", f"api.{name} cannot take these arguments.")

    async def _http(self, options: dict[str, Json]) -> Json:
        try:
            request = HttpInput.model_validate(
                {to_camel(key): each for key, each in options.items()}
            )
        except ValidationError as error:
            mistakes = " ".join(problem.message for problem in problems_in(error))
            raise Failure("invalid_arguments", f"api.http: {mistakes}") from None
        [response] = await call_http(request, ToolCall(self.actor, Notes()))
        return response


def _only_items_field(input_: Json, key: str) -> Json:
    match as_items(input_):
        case [dict(item)]:
            return item.get(key)
        case [_, _, *_]:
            message = "The input has several items, so a key is ambiguous. Use api.input()[0]."
            raise Failure("invalid_arguments", message)
        case _:
            return None
