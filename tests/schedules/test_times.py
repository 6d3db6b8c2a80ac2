from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.features.schedules.times import check_cron, runs_after

CHANGES = [
    ("Europe/Paris", "2027-03-28"),
    ("Europe/Paris", "2027-10-31"),
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Australia/Lord_Howe", "2027-04-04"),  # by half an hour
    ("Australia/Lord_Howe", "2027-10-03"),
    ("America/Havana", "2027-03-14"),  # at midnight
    ("America/Havana", "2027-11-07"),
]
quick = settings(max_examples=150, derandomize=True, deadline=None)


def midnight(zone, day, days_on=0):
    return (datetime.fromisoformat(day) + timedelta(days_on)).replace(tzinfo=ZoneInfo(zone))


@quick
@given(st.sampled_from(CHANGES), st.integers(0, 3), st.integers(0, 59), st.integers(1, 7200))
def test_a_daily_run_comes_once_a_day_and_never_early_across_a_clock_change(
    change, hour, minute, late
):
    zone, day = change
    now = midnight(zone, day, -1).timestamp() - 1
    for days_on in (-1, 0, 1):
        due = next(runs_after(f"{minute} {hour} * * *", zone, now))
        local = datetime.fromtimestamp(due, ZoneInfo(zone)).replace(tzinfo=None)
        meant = midnight(zone, day, days_on).replace(hour=hour, minute=minute)
        exists = meant.astimezone(UTC).astimezone(meant.tzinfo) == meant
        allowed = timedelta(hours=0 if exists else 1)
        assert timedelta(0) <= local - meant.replace(tzinfo=None) <= allowed
        now = due + late


@quick
@given(
    st.sampled_from(CHANGES),
    st.sampled_from(["*/15 * * * *", "0 */2 * * *", "0,30 1-3 * * *", "*/20 1,2 * * *"]),
    st.integers(0, 5 * 3600),
)
def test_no_local_time_runs_twice_and_a_restart_changes_no_run(change, cron, restart):
    zone, day = change
    start = midnight(zone, day).timestamp() - 3600
    runs = list(takewhile(lambda run: run < start + 30 * 3600, runs_after(cron, zone, start)))
    local = [f"{datetime.fromtimestamp(run, ZoneInfo(zone)):%F %T}" for run in runs]
    assert local == sorted(set(local))
    expected = [run for run in runs if run > start + restart][:3]
    assert list(islice(runs_after(cron, zone, start + restart), 3)) == expected


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("*/5 * * * *", "15 minutes"),
        ("0,55 0,23 * * *", "15 minutes"),
        ("0 0 9 * * *", "five fields: minute"),
        ("0 9 * * * 1-5", r'write "0 9 \* \* 1-5"'),
        ("0 9 31 2 *", "day-of-month"),
    ],
)
def test_a_bad_cron_is_refused_with_its_cause(cron, cause):
    with pytest.raises(ValueError, match=cause):
        check_cron(cron)
