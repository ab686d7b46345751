"""Causing incidents, and reading them."""

from tests.support.api import unique
from tests.support.steps import set_
from tests.support.waiting import until


def incidents_of(api, name, **query):
    return api.get("/v1/incidents", name=name, **query)["items"]


def open_incident(api, name, cause):
    """Wait until the definition has an open incident of this cause."""

    def found():
        return [each for each in incidents_of(api, name, open=True) if each["cause"] == cause]

    [incident] = until(found)
    return incident


def broken_schedule(api, **fields):
    """The name of a schedule that never comes due, and whose target has been deleted."""
    name = api.automation(set_("a"))
    schedule = {"kind": "Schedule", "name": unique("broken"), "cron": "0 0 29 2 *", **fields}
    api.apply(schedule | {"target": {"automation": name}})
    api.ok("DELETE", f"/v1/automations/{name}")
    return schedule["name"], name


def an_incident(api):
    name, _ = broken_schedule(api)
    api.ok("POST", f"/v1/schedules/{name}/trigger")
    return open_incident(api, name, "firing")
