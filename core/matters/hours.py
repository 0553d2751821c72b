"""Working hours, in the operator's time zone."""

from datetime import UTC, datetime, time, timedelta

from helpkin.core.state.rules import Rules

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def next_working_moment(rules: Rules, moment: datetime) -> datetime:
    """Return `moment` if staff are at work then, or else the start of their next shift."""
    hours, zone = rules.hours, rules.desk.timezone
    if hours is None:
        return moment
    today = moment.astimezone(zone).date()
    # Yesterday's shift may run past midnight.
    days = (today + timedelta(days=offset) for offset in range(-1, 8))
    shifts = (
        (
            datetime.combine(day, hours.start, zone),
            datetime.combine(day + timedelta(days=hours.end <= hours.start), hours.end, zone),
        )
        for day in days
        if _DAYS[day.weekday()] in hours.days
    )
    return next(max(start.astimezone(UTC), moment) for start, end in shifts if moment < end)


def start_of_day(rules: Rules, moment: datetime) -> datetime:
    zone = rules.desk.timezone
    return datetime.combine(moment.astimezone(zone).date(), time.min, zone).astimezone(UTC)
