"""The seeded frames of the sweep, in shapes that the library was not built around."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

import tslm

FORMULA = "y ~ trend() + season() + x"


def panel(series: int, steps: int = 60, freq: str = "MS") -> pd.DataFrame:
    """Return a long frame with `id`, `date`, positive `y`, `count`, `x`, `z` and `group`."""
    rng = np.random.default_rng(0)
    shape, step = (series, steps), np.arange(steps)
    x, z = rng.normal(size=(2, *shape))
    y = rng.uniform(50, 150, (series, 1)) + 6 * step / steps + 5 * np.sin(step * np.pi / 6)
    return pd.DataFrame(
        {
            "id": np.repeat([f"store_{number:06d}" for number in range(series)], steps),
            "date": np.tile(pd.date_range("2015-01-01", periods=steps, freq=freq), series),
            "y": (y + 2 * x + rng.normal(size=shape)).ravel(),
            "count": rng.poisson(np.exp(2 + 0.2 * x)).ravel(),
            "x": x.ravel(),
            "z": z.ravel(),
            "group": pd.Categorical.from_codes(np.resize([0, 1, 2, 1, 0], x.size), list("abc")),
        }
    )


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    return pd.factorize(frame["id"])[0]


def staggered(series: int) -> pd.DataFrame:
    """Return daily series that all start on different days."""
    frame = panel(series, freq="D")
    return frame.assign(date=frame["date"] + pd.to_timedelta(3 * _numbers(frame), unit="D"))


def gappy(series: int) -> pd.DataFrame:
    """Return series that each lack a different twentieth of their rows."""
    frame = panel(series)
    return frame[np.random.default_rng(1).random(len(frame)) > 0.05]


def two_keys(series: int) -> pd.DataFrame:
    """Return series told apart by `region` and `id` together."""
    frame = panel(series)
    region, store = np.divmod(_numbers(frame), 100)
    return frame.assign(region=pd.Series(region).astype(str), id=pd.Series(store).astype(str))


def integer_keys(series: int) -> pd.DataFrame:
    """Return series with large, unordered integer keys."""
    frame = panel(series)
    return frame.assign(id=_numbers(frame) * 7_919_000_001 % 10**12)


def object_keys(series: int) -> pd.DataFrame:
    """Return keys as a database driver gives them: a separate Python string on each row."""
    frame = panel(series)
    return frame.assign(id=pd.Series([f"store_{n}" for n in _numbers(frame)], dtype=object))


def periods(series: int) -> pd.DataFrame:
    """Return monthly periods."""
    frame = panel(series)
    return frame.assign(date=frame["date"].dt.to_period("M"))


def zoned(series: int) -> pd.DataFrame:
    """Return six days of hours in Berlin, across a change of the clocks."""
    frame = panel(series, 144, "h")
    times = frame["date"] + pd.Timedelta(days=84)
    return frame.assign(date=times.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))


def shuffled(series: int) -> pd.DataFrame:
    """Return the rows in random order."""
    return panel(series).sample(frac=1, random_state=0, ignore_index=True)


def one_series(rows: int) -> pd.DataFrame:
    """Return one hourly series."""
    return panel(1, rows, "h").drop(columns="id")


def wide(rows: int, predictors: int = 500) -> pd.DataFrame:
    """Return one hourly series whose response depends on the first five of many predictors."""
    x = np.random.default_rng(1).normal(size=(rows, predictors))
    frame = one_series(rows)[["date", "y"]].assign(y=lambda f: f["y"] + x[:, :5].sum(axis=1))
    return pd.concat([frame, pd.DataFrame(x).add_prefix("x")], axis=1)


@dataclass(frozen=True)
class Shape:
    """A kind of frame at three sizes, the last of which is ten times the second."""

    make: Callable[[int], pd.DataFrame] = panel
    sizes: tuple[int, int, int] = (1, 1_000, 10_000)
    unit: str = "series"
    formula: str = FORMULA
    plain_formula: str = "y ~ t + C(season) + x"
    season: str = "month"
    init: int = 48
    subjects: dict[int, Subject] = field(default_factory=dict, compare=False, init=False)

    def at(self, size: int) -> Subject:
        """Return the data of one size, made once."""
        if size not in self.subjects:
            self.subjects[size] = Subject(self.make(size), self)
        return self.subjects[size]


@dataclass
class Subject:
    """A frame, with what the verbs take for granted."""

    frame: pd.DataFrame
    shape: Shape

    @property
    def keys(self) -> list[str]:
        return [name for name in ("region", "id") if name in self.frame]

    @property
    def layout(self) -> dict[str, object]:
        return {"index": "date", "key": self.keys or None}

    @property
    def given(self) -> dict[str, float]:
        return {name: 0.5 for name in self.frame if name.startswith("x")}

    def model(self, *specs: object) -> tslm.ModelTable:
        return tslm.model(self.frame, *(specs or [tslm.TSLM(self.shape.formula)]), **self.layout)

    @cached_property
    def fit(self) -> tslm.ModelTable:
        return self.model()

    def forecast(self, **options: object) -> tslm.Forecast:
        return self.fit.forecast(h=12, new_data=self.given, **options)

    def backtest(self, spec: object = None) -> tslm.Forecast:
        """Backtest from at most a dozen origins."""
        rows = len(self.frame)
        init = self.shape.init if self.keys else rows * 3 // 4
        step = 1 if self.keys else max(1, rows // 48)
        spec = spec or tslm.TSLM(self.shape.formula)
        return tslm.backtest(self.frame, spec, h=3, init=init, step=step, **self.layout)
