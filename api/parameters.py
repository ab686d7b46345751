"""The dependencies through which routes take what they need besides a request's body."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPBearer

from stepwell.adapters.intake import Admission
from stepwell.core import cause
from stepwell.core.access import Principal
from stepwell.core.cause import Cause
from stepwell.core.jsonvalue import Json
from stepwell.db.paging import Portion, Window
from stepwell.resources.backend import Backend
from stepwell.resources.executions.starting import Start


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _caller(
    request: Request, _documented: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Principal:
    caller: Principal = request.user
    return caller


async def _admission(request: Request) -> Admission:
    admission: Admission = request.state.admission
    return admission


def window_of(default: int, most: int) -> Callable[..., Awaitable[Window]]:
    """Make a dependency that reads `cursor` and `limit`, with this default and largest limit."""

    async def window(
        cursor: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
        limit: Annotated[int, Query(ge=1, le=most)] = default,
    ) -> Window:
        return Window(cursor, limit)

    return window


async def _portion(
    cursor: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    limit: Annotated[int | None, Query(ge=1, description="Left out, there is one page.")] = None,
) -> Portion:
    return Portion(cursor, limit)


Services = Annotated[Backend, Depends(_backend)]
Caller = Annotated[Principal, Depends(_caller)]
Admitted = Annotated[Admission, Depends(_admission)]
Paging = Annotated[Window, Depends(window_of(50, 500))]
Portioning = Annotated[Portion, Depends(_portion)]
Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for a terminal status.")]


@dataclass(frozen=True)
class _Starter:
    """Who starts an execution, and the headers that go with starting one."""

    caller: Principal
    cause: Cause
    idempotency_key: str | None

    def start(self, input_: Json) -> Start:
        return Start(self.caller, self.cause, input_, self.idempotency_key, is_by_hand=True)


async def _starter(
    caller: Caller,
    idempotency_key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=1024)] = None,
    caused_by: Annotated[str | None, Header(alias=cause.HEADER)] = None,
) -> _Starter:
    return _Starter(caller, Cause.from_header(caused_by), idempotency_key or None)


Starter = Annotated[_Starter, Depends(_starter)]
