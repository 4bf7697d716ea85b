"""`fourier()`: pairs of cosines and sines."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from tslm import limits
from tslm.data import NO_STEP
from tslm.formula.sheet import Sheet, State
from tslm.formula.terms.season import period_argument
from tslm.formula.variable import CalendarTerm, Columns, Variable

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.call import Call

_TABLE_VALUES = 1_000_000
# Each product adds a rounding error, so the recurrence starts afresh this often.
_RESTART = 16


@dataclass(frozen=True)
class Fourier(CalendarTerm):
    """Harmonics of a period of `length / cycles` steps.

    The period is a ratio of integers, so that phases are reduced exactly, however far the
    times are from the origin.

    Attributes:
        length: The steps after which every wave repeats.
        cycles: The periods in those steps.
        harmonics: The number of pairs.
        origin: The phase that counts as zero.
    """

    length: int
    cycles: int
    harmonics: int
    origin: float

    functions = ("fourier",)
    parameters = ("period", "K", "origin")

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `fourier(period=, K=, origin=)`."""
        period = period_argument(call)
        with call.pointing_at("period"):
            steps = float(call.calendar.period_steps(period))
        if steps < 2:
            raise call.error(
                f"fourier() needs a period of at least 2 steps, but it is {steps:g} on "
                f"{call.calendar.name} data. Give one, as in fourier(10, K=2)."
            )
        harmonics = call.whole("K", least=1, most=limits.DESIGN_COLUMNS // 2)
        if harmonics > steps / 2:
            raise call.wrong("K", f"at most {int(steps / 2)}, half the period of {steps:g}")
        # The bound keeps the products of residues within 64 bits.
        ratio = Fraction(steps).limit_denominator(max(1, int(2**31 / steps)))
        time, origin = call.single("origin", None), 0
        if time is not None:
            origin = call.calendar.phase(np.array([call.span("origin", time)[0]])).item()
        return cls(call.label, (), ratio.numerator, ratio.denominator, harmonics, origin)

    @cached_property
    def _waves(self) -> list[tuple[str, int]]:
        waves = [(kind, k) for k in range(1, self.harmonics + 1) for kind in "CS"]
        # At half the period, the sine is zero at every step.
        return waves[:-1] if 2 * self.harmonics * self.cycles == self.length else waves

    @property
    def names(self) -> tuple[str, ...]:
        """Such as `fourier[C1_4]`."""
        period = self.length / self.cycles
        shown = str(round(period)) if period >= 10 else f"{period:.3g}"
        return tuple(f"fourier[{kind}{k}_{shown}]" for kind, k in self._waves)

    @property
    def identities(self) -> list[tuple[str, Fraction]]:
        """Waves of one frequency span the same columns, whatever their period and origin."""
        return [(kind, Fraction(k * self.cycles, self.length)) for kind, k in self._waves]

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the waves. On shared steps, seasonal terms share one reading of the clock."""
        if len(sheet.steps) > 1 or not sheet.steps.size or sheet.steps.min() == NO_STEP:
            return super().columns(sheet, state)
        return self._at(sheet.by_step("phase", sheet.calendar.phase)[0])[:, None]

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the waves."""
        return self._at(calendar.phase(steps))

    def _at(self, phase: np.ndarray) -> np.ndarray:
        """Return the waves at some phases; for many, from a table of one repetition."""
        phase = phase - self.origin
        count, width = len(phase), len(self._waves)
        # After a clock change, steps of elapsed time can fall between whole phases.
        is_whole = phase.dtype.kind == "i" or (phase % 1 == 0).all()
        if count < 1000 or not is_whole or (self.length + count) * width > _TABLE_VALUES:
            return _compute(phase, self.length, self.cycles, self.harmonics)[:width]
        phase = np.asarray(phase, dtype=np.int64)
        spare = 1 << (count - 1).bit_length()
        table = _repeating(self.length, self.cycles, self.harmonics, spare)[:width]
        if (phase[1:] - phase[:-1] == 1).all():
            start = phase[0] % self.length
            return table[:, start : start + count]
        return table.take(phase % self.length, axis=1)


@lru_cache(maxsize=8)
def _repeating(length: int, cycles: int, harmonics: int, spare: int) -> np.ndarray:
    """Return the waves for one repetition and `spare` more steps, so that a run is a slice."""
    table = _compute(np.arange(length + spare), length, cycles, harmonics)
    table.flags.writeable = False
    return table


def _compute(phase: np.ndarray, length: int, cycles: int, harmonics: int) -> np.ndarray:
    residue = phase % length * cycles % length
    waves = np.empty((harmonics, 2, len(phase)))
    first = wave = np.exp(2j * np.pi / length * residue)
    for k in range(harmonics):
        if k % _RESTART:
            wave = wave * first
        elif k:
            wave = np.exp(2j * np.pi / length * (residue * (k + 1) % length))
        waves[k, 0], waves[k, 1] = wave.real, wave.imag
    return waves.reshape(2 * harmonics, -1)
