"""Frames in, panels out: calendars, keys, columns and their layout in blocks."""

from tslm.data.arrays import NO_STEP
from tslm.data.calendar import Calendar
from tslm.data.clocks import ClockCalendar, ElapsedCalendar
from tslm.data.counting import IntegerCalendar, RowCalendar
from tslm.data.days import BusinessCalendar, DayCalendar
from tslm.data.factor import Factor
from tslm.data.grid import Grid, lay_out, plan_blocks
from tslm.data.later_frames import conform, future_frame
from tslm.data.layout import Layout
from tslm.data.months import MonthCalendar
from tslm.data.panel import Panel
from tslm.data.reading import to_panel
from tslm.data.source import as_frame
from tslm.data.stamps import TimeStyle
from tslm.data.time_values import looks_like_time

__all__ = [
    "NO_STEP",
    "BusinessCalendar",
    "Calendar",
    "ClockCalendar",
    "DayCalendar",
    "ElapsedCalendar",
    "Factor",
    "Grid",
    "IntegerCalendar",
    "Layout",
    "MonthCalendar",
    "Panel",
    "RowCalendar",
    "TimeStyle",
    "as_frame",
    "conform",
    "future_frame",
    "lay_out",
    "looks_like_time",
    "plan_blocks",
    "to_panel",
]
