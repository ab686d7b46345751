"""A step's saved state, as runs in flight have it stored."""

import json
from dataclasses import fields
from datetime import UTC, datetime

from stepwell.core.errors import ErrorInfo
from stepwell.core.interpreter.state import StepState
from stepwell.core.jsonvalue import encode

STORED = {
    "tries": 3,
    "tries_excused": 1,
    "due": "2030-01-02T03:04:05.000006+00:00",
    "errors": [{"code": "http_status", "message": "It said \x00 and \ud800."}],
    "deadline": "2030-01-02T04:00:00+00:00",
    "seconds_left": 1.5,
    "is_under_way": True,
    "has_waited": True,
    "items_in_all": 12,
    "items_begun": 9,
    "items_failed": 1,
    "open_items": [2, 7],
    "is_stopping": True,
    "held_items": [7],
    "open_pass": 4,
    "collected_bytes": 120,
    "has_looked_back": True,
    "agent": [5, "ada"],
    "outages": 2,
    "outage": "The provider is overloaded.",
    "ask_again_at": "2030-01-02T03:05:00+00:00",
}


def test_a_stored_state_loads_as_typed_values():
    state = StepState.from_json(STORED)
    assert state.due == datetime(2030, 1, 2, 3, 4, 5, 6, UTC)
    assert state.due < state.ask_again_at < state.deadline
    assert state.errors == (ErrorInfo("http_status", "It said \x00 and \ud800."),)
    assert (state.agent.version, state.agent.owner, state.open_items) == (5, "ada", (2, 7))


def test_every_field_is_stored_as_it_was_loaded():
    assert set(STORED) == {each.name for each in fields(StepState)}
    assert json.loads(encode(StepState.from_json(STORED).as_json())) == STORED


def test_a_step_that_keeps_nothing_stores_nothing():
    assert StepState().as_json() == {}
    assert StepState.from_json({"is_under_way": False, "open_items": []}) == StepState()
