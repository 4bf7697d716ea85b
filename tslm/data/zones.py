"""Time zones: plain names for them, and conversion between UTC and the local clock."""

from __future__ import annotations

import datetime as dt

import numpy as np
import pandas as pd

from tslm.data.arrays import Bools, Ints, as_ints, ranges
from tslm.data.civil import DAY, MINUTE, SECOND
from tslm.errors import DataError

# Offsets are looked up inside these years (1700 to 9000), where every zone library answers.
_EARLIEST, _LATEST = -98_000 * DAY, 2_560_000 * DAY

# One zone for each set of clock-change rules in wide use.
_TYPICAL_ZONES = """Europe/Berlin Europe/London Europe/Helsinki America/New_York America/Chicago
America/Denver America/Los_Angeles America/Anchorage America/Halifax America/St_Johns
Australia/Sydney Australia/Adelaide Pacific/Auckland America/Santiago America/Sao_Paulo
America/Mexico_City America/Havana America/Asuncion Atlantic/Azores Asia/Jerusalem Asia/Tehran
Asia/Beirut Africa/Cairo Africa/Casablanca Europe/Moscow Europe/Istanbul Australia/Lord_Howe"""


def offset_name(offset: int) -> str:
    """Name a fixed offset from UTC, given in ticks."""
    hours, minutes = divmod(abs(offset) // MINUTE, 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"


def zone_name(zone: dt.tzinfo) -> str:
    """Return a name from which pandas rebuilds the zone."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if name:
        return str(name)
    if hasattr(zone, "_filename"):
        return "dateutil/" + str(zone._filename).rpartition("zoneinfo/")[2]
    offset = zone.utcoffset(None)
    if offset is None:
        raise DataError(
            f"The time zone {zone!r} has no name. Convert the times to a named zone, "
            "as in .tz_convert('Europe/Berlin')."
        )
    return offset_name(int(offset.total_seconds()) * SECOND)


def has_clock_changes(zone: str | None) -> bool:
    """Tell whether a zone's offset from UTC can vary."""
    return zone is not None and not zone.startswith("UTC")


def _look_up_offsets(utc: Ints, zone: str) -> Ints:
    inside = np.clip(utc, _EARLIEST, _LATEST)
    zoned = pd.DatetimeIndex(inside.view("M8[us]"), tz="UTC").tz_convert(zone)
    return as_ints(zoned.tz_localize(None).to_numpy().view(np.int64) - inside)


def utc_offsets(utc: Ints, zone: str) -> Ints:
    """Return the local clock's lead over UTC at each instant."""
    flat = np.ravel(utc)
    low, high = (int(flat.min()) // DAY, int(flat.max()) // DAY) if flat.size > 256 else (0, 256)
    if high - low >= flat.size // 2:
        return _look_up_offsets(flat, zone).reshape(np.shape(utc))
    # A look-up is slow, so make one a day, and more only on the days when the clock changes.
    midnights = np.arange(low, high + 2) * DAY
    daily = _look_up_offsets(midnights, zone)
    is_changing = daily[1:] != daily[:-1]
    if (flat[1:] >= flat[:-1]).all():
        edges = np.searchsorted(flat, midnights)
        counts = np.diff(edges)
        offsets = np.repeat(daily[:-1], counts)
        changing = ranges(edges[:-1][is_changing], counts[is_changing])
    else:
        days = flat // DAY - low
        offsets, changing = daily.take(days), np.flatnonzero(is_changing.take(days))
    offsets[changing] = _look_up_offsets(flat[changing], zone)
    return offsets.reshape(np.shape(utc))


def to_local(utc: Ints, zone: str | None) -> Ints:
    """Return what the local clock shows at each instant."""
    return utc if zone is None or zone == "UTC" else utc + utc_offsets(utc, zone)


def to_utc(local: Ints, zone: str | None) -> tuple[Ints, Bools, Bools]:
    """Return the instant of each local time, whether it exists, and whether it occurs twice.

    A repeated time gives its first instant; a skipped one moves forward by the clock change.
    """
    exists, repeated = np.ones(np.shape(local), bool), np.zeros(np.shape(local), bool)
    if zone is None or zone == "UTC":
        return local, exists, repeated
    before, after = utc_offsets(local - DAY, zone), utc_offsets(local + DAY, zone)
    utc = np.asarray(local - before)
    near = np.asarray(before != after)
    if near.any():
        early, late = utc[near], np.asarray(local - after)[near]
        is_early = to_local(early, zone) == np.asarray(local)[near]
        is_late = to_local(late, zone) == np.asarray(local)[near]
        utc[near] = np.where(is_late & ~is_early, late, early)
        exists[near], repeated[near] = is_early | is_late, is_early & is_late
    return utc, exists, repeated


def zone_with_offsets(utc: Ints, offsets: Ints) -> str | None:
    """Find a zone that has these offsets at these instants, if a common one does."""
    if (offsets == offsets[0]).all():
        return offset_name(int(offsets[0]))
    for zone in _TYPICAL_ZONES.split():
        if all((utc_offsets(utc[:n], zone) == offsets[:n]).all() for n in (1, utc.size)):
            return zone
    return None
