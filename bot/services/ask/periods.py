"""Words about the past, and how far back they reach. The asker's time zone is unknown, so periods are rounded up."""

import re
from datetime import datetime, timedelta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOURS = {"min": 1 / 60, "minute": 1 / 60, "h": 1, "hr": 1, "hour": 1, "d": 24, "day": 24, "week": 168, "month": 720}
_WORDS = r"(?i)(?<![\w/-])(?:{})(?![\w/-])"
_PERIOD = re.compile(
    _WORDS.format(
        rf"(?:last|past|this) (?:(?P<number>\d{{1,5}}) ?)?(?P<unit>{'|'.join(_HOURS)})s?"
        rf"|(?:since|on|last) (?P<day>{'|'.join(_DAYS)})|(?:last|this|past|the) (?P<weekend>weekend)"
        r"|(?P<yesterday>yesterday)|(?:last|past|the) night|overnight|today|tonight|this (?:morning|afternoon|evening)"
    )
)
_PAST = re.compile(
    _WORDS.format(
        r"history|incidents|outages|overnight|yesterday|earlier|lately|recently|previously|i miss(?:ed)?"
        r"|(?:last|this|past|the) (?:night|week|weekend)|(?:last|past) (?:\d+ ?\w+|hour|day|month)|what happened"
        r"|while i was|before(?=\W*$)"
    )
)


def looks_back(text: str) -> bool:
    return bool(_PAST.search(text))


def is_period(text: str) -> bool:
    return bool(_PERIOD.fullmatch(text))


def period_in(text: str, now: datetime) -> timedelta | None:
    """The longest that the text names, counted back from now."""
    return max((_length(found, now) for found in _PERIOD.finditer(text)), default=None)


def _length(found: re.Match[str], now: datetime) -> timedelta:
    if found["unit"]:
        of_the_calendar = found[0].lower() in ("last week", "last month")  # it began up to two of them ago
        return timedelta(hours=_HOURS[found["unit"].lower()] * int(found["number"] or 1 + of_the_calendar))
    if day := "friday" if found["weekend"] else found["day"]:
        return timedelta(days=((now.weekday() - _DAYS.index(day.lower())) % 7 or 7) + 1)
    return timedelta(days=2 if found["yesterday"] else 1)
