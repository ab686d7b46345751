"""A save pauses or resumes only by changing `paused`."""

import pytest

from tests.support.api import unique
from tests.support.steps import set_


@pytest.mark.parametrize("plural", ["schedules", "automations"])
def test_an_operator_s_pause_or_resume_outlasts_saves_that_leave_paused_alone(api, plural):
    name, target = unique("timed"), api.automation(set_("a"))
    path = f"/v1/{plural}/{name}"
    timer = path if plural == "schedules" else f"{path}/schedule"

    def is_paused_after_saving(paused, description):
        timing = {"cron": "0 0 1 7 *", "paused": paused}
        if plural == "schedules":
            fields = {"kind": "Schedule", "target": {"automation": target}, **timing}
        else:
            trigger = {"mode": "schedule", **timing}
            fields = {"kind": "Automation", "steps": [set_("a")], "trigger": trigger}
        api.apply({"name": name, "description": description, **fields})
        return api.get(path)["schedule"]["paused"]

    assert not is_paused_after_saving(False, "new")
    api.ok("POST", f"{timer}/pause")
    assert is_paused_after_saving(False, "edited")
    api.ok("DELETE", path)
    api.ok("POST", f"{path}/restore")
    assert api.get(path)["schedule"]["paused"]

    api.ok("POST", f"{timer}/resume")
    assert is_paused_after_saving(True, "edited")
    api.ok("POST", f"{timer}/resume")
    assert not is_paused_after_saving(True, "edited again")
    api.ok("POST", f"{timer}/pause")
    assert not is_paused_after_saving(False, "edited again")
    api.ok("DELETE", path)
