"""The parts of the `api` object that are the same on a worker and in `stepwell test`."""

from typing import TypeVar

from pydantic import Field, ValidationError
from pydantic.alias_generators import to_camel

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.model import Model, problems_in

M = TypeVar("M", bound=Model)


class JobProgress(Model):
    percent: float | None = Field(None, ge=0, le=100)
    message: str | None = None


def parse_call(model: type[M], name: str, given: dict[str, Json]) -> M:
    try:
        return model.model_validate({to_camel(key): each for key, each in given.items()})
    except ValidationError as error:
        mistakes = " ".join(problem.message for problem in problems_in(error))
        raise Failure("invalid_arguments", f"api.{name}: {mistakes}") from None


def only_items_field(input_: Json, key: str) -> Json:
    """Return a field of the input's only item. Raises Failure if there are several items."""
    match as_items(input_):
        case [dict(item)]:
            return item.get(key)
        case [_, _, *_]:
            message = "The input has several items, so a key is ambiguous. Use api.input()[0]."
            raise Failure("invalid_arguments", message)
        case _:
            return None
