"""Incidents as users see them."""

from datetime import datetime
from uuid import UUID

from pydantic.alias_generators import to_pascal

from stepwell.core.incidents import IncidentCause
from stepwell.core.view import ErrorView, View
from stepwell.resources.incidents.store import IncidentRow


class IncidentView(View):
    id: UUID
    kind: str
    """The kind of the definition, or `Webhook` for a destination's host, or `Repair`."""
    name: str
    cause: IncidentCause
    summary: str
    """The cause in a few words."""
    needs_operator: bool
    """Whether work was left undone, so that the incident stays open until someone acts."""
    ending: str
    """A few words on what resolves the incident. Any incident can also be resolved by hand."""
    opened_at: datetime
    last_at: datetime
    count: int
    error: ErrorView
    """The error of the latest failure."""
    resolved_at: datetime | None
    resolved_by: str | None
    """The account that resolved the incident, or null if it resolved itself."""


def view_of(incident: IncidentRow) -> IncidentView:
    return IncidentView.of(
        incident.as_dict(),
        error=incident.error.as_json(),
        kind=kind_as_written(incident.kind),
        summary=incident.cause.headline,
        ending=incident.cause.ending,
        needs_operator=incident.cause.needs_operator,
    )


def kind_as_written(kind: str) -> str:
    """Return the kind as a definition spells it, such as `JobTemplate` for `job-template`."""
    return to_pascal(kind.replace("-", "_"))


def link_to(public_url: str, id_: UUID) -> str:
    return f"{public_url}/incidents/{id_}"
