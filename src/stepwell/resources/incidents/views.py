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
    """The definition's, or `Webhook` for a destination's host, or `Repair`."""
    name: str
    cause: IncidentCause
    summary: str
    """The cause in a few words."""
    needs_operator: bool
    """Work was left undone, so it stays open until someone acts."""
    ending: str
    """What resolves it, in a few words. Any incident can also be resolved by hand."""
    opened_at: datetime
    last_at: datetime
    count: int
    error: ErrorView
    """The latest."""
    resolved_at: datetime | None
    resolved_by: str | None
    """Null if it resolved itself."""


def view_of(incident: IncidentRow) -> IncidentView:
    return IncidentView.of(
        incident.as_dict(),
        kind=kind_as_written(incident.kind),
        summary=incident.cause.headline,
        ending=incident.cause.ending,
        needs_operator=incident.cause.needs_operator,
    )


def kind_as_written(kind: str) -> str:
    """The kind as a definition spells it: `JobTemplate` for `job-template`."""
    return to_pascal(kind.replace("-", "_"))


def link_to(public_url: str, id_: UUID) -> str:
    return f"{public_url.rstrip('/')}/incidents/{id_}"
