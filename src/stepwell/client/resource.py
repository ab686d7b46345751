"""Methods that are written once as coroutines, and block or are awaited as their client does."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload
from uuid import UUID, uuid4

from pydantic.alias_generators import to_camel

from stepwell.client.base_records import Identified, Record
from stepwell.client.session import Request, Session, W
from stepwell.client.wire import Awaiting, Blocking, complete, drain
from stepwell.core.jsonvalue import Json

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Record)

Id = Identified | UUID | str
"""A record, or its id."""

_PAGE = 200


class Resource(Generic[W]):
    def __init__(self, session: Session[W]) -> None:
        self._session: Session[W] = session

    async def _one(self, record: type[R], request: Request) -> R:
        return self._parsed(record, await self._session.ask(request))

    def _parsed(self, record: type[R], answer: Json) -> R:
        return record.model_validate(answer, context=self._session.read_whole)

    async def _each(self, record: type[R], path: str, /, **query: Any) -> AsyncIterator[R]:
        async for page in self._session.pages(path, **given(limit=_PAGE) | given(**query)):
            for item in page["items"]:
                yield record.model_validate(item)


def id_of(which: Id) -> str:
    return which.id if isinstance(which, Identified) else str(which)


def given(**fields: Json) -> dict[str, Json]:
    """Return the fields that are not None, named as the API names them."""
    return {to_camel(name): value for name, value in fields.items() if value is not None}


def starting(path: str, body: Json, idempotency_key: str | None) -> Request:
    """Make a request that starts work. It always has a key, so resending it starts no more."""
    return Request("POST", path, body, idempotency_key=idempotency_key or str(uuid4()))


def _bound(method: Any, resource: Resource[Any] | None, block: Callable[[Any], Any]) -> Any:
    if resource is None:
        return method
    bound = method.__get__(resource)
    if isinstance(resource._session.wire, Awaiting):
        return bound
    return update_wrapper(lambda *args, **kwargs: block(bound(*args, **kwargs)), bound)


class call(Generic[P, T]):  # noqa: N801
    """A decorator for a method that gives one answer."""

    def __init__(self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        self._method = method

    @overload
    def __get__(self, resource: Resource[Blocking], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, resource: Resource[Awaiting], owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, resource: Resource[Any], owner: type) -> Any:
        return _bound(self._method, resource, complete)


class stream(Generic[P, T]):  # noqa: N801
    """A decorator for a method that gives an iterator."""

    def __init__(self, method: Callable[Concatenate[Any, P], AsyncIterator[T]]) -> None:
        self._method = method

    @overload
    def __get__(self, resource: Resource[Blocking], owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(
        self, resource: Resource[Awaiting], owner: type
    ) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, resource: Resource[Any], owner: type) -> Any:
        return _bound(self._method, resource, drain)
