"""What a trigger says of the app whose events it takes."""

from collections.abc import Iterator

from pydantic import Field

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.base_definition import Name, Reference
from stepwell.core.conditions.model import Condition, filter_problems
from stepwell.core.errors import Failure, Problem
from stepwell.core.integrations.discovery import ReplaceableProblem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.triggers.provider import Poll, Provider
from stepwell.core.triggers.providers import installed_provider, installed_provider_names
from stepwell.core.variables.syntax import mentions_in
from stepwell.core.variables.templates import secrets_named


def _list_providers(schema: dict[str, Json]) -> None:
    schema["examples"] = installed_provider_names()


class AppSource(Model):
    """A provider, and which of its events are wanted. Deliveries, polls and replays go by this."""

    provider: Name = Field(json_schema_extra=_list_providers)
    secret: Name | None = None
    """The secret that deliveries are signed with."""
    events: str = "*"
    """The events to take, as names with commas between them. A name may end in `*`."""
    filter: Condition | None = None
    """A condition that each event must pass. It reads the event as `item`."""
    subscribe: bool = False
    """Whether to register the address through the provider's API, instead of pasting it there."""
    token: Name | None = None
    """The secret for the provider's API."""
    settings: dict[str, Json] = Field({}, alias="with")
    poll: Poll | None = None

    @property
    def patterns(self) -> list[str]:
        return [pattern.strip() for pattern in self.events.split(",")]

    def wants(self, event: str) -> bool:
        return any(
            event.startswith(each[:-1]) if each.endswith("*") else event == each
            for each in self.patterns
        )

    def polling(self, provider: Provider) -> Poll | None:
        return self.poll or provider.poll

    def secret_names(self, provider: Provider) -> set[str]:
        poll = self.polling(provider)
        requests = [
            poll and poll.request,
            self.subscribe and provider.subscribe and provider.subscribe.as_written(),
        ]
        return secrets_named(mentions_in(requests)) | set(filter(None, [self.secret, self.token]))

    def problems(self) -> Iterator[Problem]:
        yield from filter_problems(self.filter, ["item"], "filter")
        if not all(self.patterns) or any("*" in pattern[:-1] for pattern in self.patterns):
            yield Problem(
                ("events",),
                '"events" is a comma list of names, and "*" may stand only at the end of one.',
            )
        found = [problem.under("poll") for problem in self.poll.problems()] if self.poll else []
        yield from found
        if not found:
            own = Resource(Kind.PROVIDER, self.provider)
            yield from (ReplaceableProblem.of(each, own) for each in self._installed_problems())

    def _installed_problems(self) -> Iterator[Problem]:
        try:
            if provider := installed_provider(self.provider):
                yield from self.problems_with(provider)
        except Failure as failure:
            yield Problem(("provider",), str(failure))

    def problems_with(self, provider: Provider) -> Iterator[Problem]:
        subscribe = provider.subscribe if self.subscribe else None
        poll = self.polling(provider)
        if self.subscribe and (poll or not subscribe):
            yield Problem(
                ("subscribe",),
                f'"{provider.name}" cannot subscribe here. Paste the address instead.',
            )
        elif not poll and not provider.signature:
            yield Problem(
                ("provider",), f'"{provider.name}" signs no deliveries, so this needs a "poll".'
            )
        elif not poll and not self.secret and not subscribe:
            yield Problem(
                ("provider",), '"secret" is required: the name of the secret that signs deliveries.'
            )
        requests = [subscribe and [subscribe.request, subscribe.cancel], poll and poll.request]
        read = {
            (path.root, *path.segments[:1])
            for mention in mentions_in(requests)
            for path in mention.paths()
        }
        if ("token",) in read and not self.token:
            yield Problem(
                ("provider",),
                '"token" is required: the name of the secret for the provider\'s API.',
            )
        for _, key in sorted(each for each in read if each[0] == "with" and len(each) == 2):
            if key not in self.settings and key not in provider.defaults:
                yield Problem(("with",), f'"with" needs "{key}".')

    def references(self) -> Iterator[Reference]:
        is_installed = self.provider in installed_provider_names()
        yield Reference(
            ("provider",), Kind.PROVIDER, self.provider, Action.READ, is_optional=is_installed
        )
