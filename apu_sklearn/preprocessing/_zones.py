"""Time zones as people write them, and the one clock on which a column's times are read."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass

# Hours east of UTC. CST, IST, BST and AST are left out, since each names several zones.
_HOURS = {
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_FROM_GMT = re.compile(r"\(?(?:GMT|UTC) ?([-+]\d[\d:]*)\)?")
# JavaScript and Go repeat an offset in words.
_REPEATED = re.compile(r"(:\d\d\S*(?: [AP]M)? *[-+]\d[\d:]*) (?:\(.*\)|[A-Z]{3,5})$")
_SUMMER_TIME = dt.timedelta(hours=1)


@dataclass(frozen=True)
class UnknownZone(dt.tzinfo):
    """A zone's name that gives no offset. Python takes a time that has it for one with no zone."""

    name: str

    def utcoffset(self, moment: dt.datetime | None) -> None:
        return None

    def dst(self, moment: dt.datetime | None) -> None:
        return None

    def tzname(self, moment: dt.datetime | None) -> str:
        return self.name


def with_plain_offset(text: str) -> str:
    """Write the "GMT+3" in upper-case text as "+3", since dateutil takes it for west of GMT."""
    return _REPEATED.sub(r"\1", _FROM_GMT.sub(r" \1", text.replace("−", "-")))


def zone_named(name: str | None, offset: int | None) -> dt.tzinfo | None:
    """Serve as dateutil's `tzinfos`, so that the machine's own zone has no say."""
    # dateutil reverses the offset in "CET+1" too.
    if name in _HOURS and offset in (None, -3600 * _HOURS[name]):
        return dt.timezone(dt.timedelta(hours=_HOURS[name]))
    if offset is not None:
        return dt.timezone(dt.timedelta(seconds=offset))
    return UnknownZone(name) if name else None


def has_zone(moment: dt.datetime) -> bool:
    """Tell whether a time is an instant, and no mere reading of some clock."""
    return moment.utcoffset() is not None


def common_zone(moments: Sequence[dt.datetime]) -> dt.tzinfo | None:
    """Return the times' zone; their standard time, if only summer time parts them; or else UTC."""
    instants = list(filter(has_zone, moments))
    if len({str(moment.tzinfo) for moment in instants}) < 2:
        return instants[0].tzinfo if instants else None
    offsets = [moment.utcoffset() or dt.timedelta() for moment in instants]
    is_local = max(offsets) - min(offsets) <= _SUMMER_TIME
    return dt.timezone(min(offsets)) if is_local else dt.timezone.utc


def zone_in_words(zone: dt.tzinfo) -> str:
    """Name a zone as "Asia/Tokyo" or "UTC+09:00"."""
    # Some libraries' zones print as code.
    return (
        str(zone)
        if "(" not in str(zone)
        else dt.datetime(2000, 1, 1, tzinfo=zone).strftime("UTC%z")
    )
