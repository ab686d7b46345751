"""The modes of an automation's `trigger`. Each is one class here, and one line in `Trigger`.

Other code asks the trigger, and never tests for its class or its `mode`.
"""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, get_args

from stepwell.core.base_definition import Reference
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, by_tag, is_input, one_of, pick_by
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.timing import CronTiming


class BaseTrigger(Model):
    """What every mode has, and what it is asked."""

    label: ClassVar[str]
    """The name of the mode in the console."""
    guide: ClassVar[str]
    """What the designer is told, as the rest of a sentence that begins with the mode."""
    has_address: ClassVar[bool] = False
    """Whether the automation gets a hook: an address that requests arrive at."""
    takes_input: ClassVar[bool] = True
    """Whether what starts a run gives it an input. If not, every run takes the demo data."""

    demo_data: Annotated[Json, is_input] = None
    """The input of a run that is given none."""
    mode: str

    @property
    def timing(self) -> CronTiming | None:
        """The times at which the trigger fires, if it has any."""
        return None

    @property
    def app(self) -> AppSource | None:
        """The app whose events the trigger takes, if it has one."""
        return None

    @property
    def response_template(self) -> Json:
        """What a caller that waits for the run is told, before its variables are filled in."""
        return None

    def problems(self) -> Iterator[Problem]:
        """Yield the mistakes that the types of its fields do not rule out."""
        return iter(())

    def references(self) -> Iterator[Reference]:
        """Yield the other definitions that it needs."""
        return iter(())


class ManualTrigger(BaseTrigger):
    label = "By hand"
    guide = "is the default, and runs only when it is started."

    mode: Literal["manual"] = "manual"


class ScheduleTrigger(BaseTrigger, CronTiming):
    """Starts a run at the times of a cron expression. Its runs take the demo data."""

    label = "Schedule"
    guide = "takes `cron` (five fields) and `timezone`. Its input is always the demo data."
    takes_input = False

    mode: Literal["schedule"]

    @property
    def timing(self) -> CronTiming:
        return self


class WebhookTrigger(BaseTrigger):
    """An address that takes a private key in `X-Stepwell-Key`."""

    label = "Webhook"
    guide = "gets an address. `response` is what a caller that waits is told."
    has_address = True

    mode: Literal["webhook"]
    response: Json = None
    """What a caller that waits is told. It may read the trigger and any step."""

    @property
    def response_template(self) -> Json:
        return self.response


class AppTrigger(AppSource, BaseTrigger):
    """Events from another service, which it delivers or Stepwell polls for."""

    label = "App"
    guide = (
        "takes `provider` (one of those listed under Providers), `secret` (the name "
        'of the signing secret), `events` ("issues.*") and a `filter` that reads `item`.'
    )
    has_address = True

    mode: Literal["app"]

    @property
    def app(self) -> AppSource:
        return self


_AnyTrigger = ManualTrigger | ScheduleTrigger | WebhookTrigger | AppTrigger
TRIGGER_MODES: dict[str, type[BaseTrigger]] = by_tag("mode", get_args(_AnyTrigger))
DEFAULT_TRIGGER = ManualTrigger()

_pick = pick_by("mode", TRIGGER_MODES.values())
Trigger = Annotated[
    _AnyTrigger, one_of(lambda data: _pick({"mode": DEFAULT_TRIGGER.mode, **data}), "a trigger")
]
