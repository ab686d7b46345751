from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim, CronSimError
from hypothesis import assume, given
from hypothesis import strategies as st

from stepwell.core.triggers.calendars import calendars
from stepwell.core.triggers.cron import check_cron, check_zone, cron_in


def times(expression, zone, after, count):
    found = islice(cron_in(expression, zone).times_after(datetime.fromisoformat(after)), count)
    return [each.strftime("%m-%d %H:%M") for each in found]


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-27T12:00Z", ["03-28 01:00", "03-29 00:30"]),
        ("30 2 * * *", "2027-10-30T12:00Z", ["10-31 00:30", "11-01 01:30"]),
        ("15,45 2 * * *", "2027-03-27T12:00Z", ["03-28 01:00", "03-29 00:15"]),
        ("30 * * * *", "2027-10-31T00:00Z", ["10-31 00:30", "10-31 01:30"]),
        ("0 12 13 * FRI", "2027-01-07T00:00Z", ["01-08 11:00", "01-13 11:00", "01-15 11:00"]),
        ("0 12 * * 1-mon", "2027-01-07T00:00Z", ["01-11 11:00", "01-18 11:00"]),
        ("0 12 * * sun-0", "2027-01-07T00:00Z", ["01-10 11:00", "01-17 11:00"]),
        ("5-5 12 * * *", "2027-01-07T00:00Z", ["01-07 11:05", "01-08 11:05"]),
    ],
)
def test_debians_rules_in_warsaw(expression, after, expected):
    assert times(expression, "Europe/Warsaw", after, len(expected)) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 0 0 * * *", "five fields"),
        ("@daily", "five fields"),
        ("0 0 30 2 *", "never fires"),
        ("60 * * * *", "not a valid minute"),
        ("*/0 * * * *", "not a valid minute"),
        ("0 0 L * *", "day of the month"),
        ("0 0 * * MON#2", "day of the week"),
    ],
)
def test_a_bad_expression_is_refused(expression, cause):
    with pytest.raises(ValueError, match=cause):
        check_cron(expression)


@pytest.mark.parametrize(
    ("zone", "meant"),
    [
        ("CET", "Europe/Berlin"),
        ("EST", "America/New_York"),
        ("europe/warsaw", "Europe/Warsaw"),
        ("Tokyo", "Asia/Tokyo"),
    ],
)
def test_a_zone_that_is_not_a_places_gets_a_suggestion(zone, meant):
    with pytest.raises(ValueError, match=meant):
        check_zone(zone)


def test_29_february_always_has_a_time_to_come():
    assert [each.year for each in calendars(cron_in("0 0 29 2 *", "UTC"), 2096)] == [2096, 2104]


def fields(low, high):
    values = st.integers(low, high)
    ranges = st.tuples(values, values).map(lambda pair: f"{min(pair)}-{max(pair)}")
    stepped = st.tuples(st.just("*") | ranges, st.integers(1, 7)).map(
        lambda pair: f"{pair[0]}/{pair[1]}"
    )
    return st.just("*") | st.lists(values.map(str) | ranges | stepped, min_size=1, max_size=2).map(
        ",".join
    )


@given(
    st.tuples(fields(0, 59), fields(0, 23), fields(1, 31), fields(1, 12), fields(0, 7)).map(
        " ".join
    )
)
def test_any_expression_fires_when_cronsim_says(expression):
    start = datetime(2027, 1, 1, tzinfo=UTC)
    try:
        expected = list(islice(CronSim(expression, start), 40))
    except CronSimError:
        assume(False)
    assert list(islice(cron_in(expression, "UTC").times_after(start), len(expected))) == expected
