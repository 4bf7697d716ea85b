"""A whole forecast: rectangles of outcomes, and the flat rows that they fill."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from tslm.data import Panel
from tslm.fitting import Fits, panel_of
from tslm.forecasting.futures import Cells
from tslm.forecasting.outcomes import Outcomes
from tslm.forecasting.outlook import Outlook
from tslm.threads import one_blas_thread


@dataclass(frozen=True, eq=False)
class Piece:
    """The results of one model for a block of series, (C, S, H)."""

    model: int
    cells: Cells  # the steps that it was made from
    outcomes: Outcomes | None  # None for series that failed
    steps: np.ndarray  # (1|C, 1|S, H); for a total, the first step of each period
    wanted: np.ndarray  # (C, S, H): the cells that are rows
    # Added to every value: NaN where there is no forecast, or the observed part of a total.
    shift: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # more to show, as `.steps`

    @classmethod
    def of(cls, model: int, cells: Cells, outlook: Outlook | None) -> Piece:
        """Return the plain steps of an outlook, or of series that failed."""
        is_lost = outlook is not None and outlook.lost.any()
        shift = np.where(outlook.lost, np.nan, 0.0) if outlook and is_lost else None
        outcomes = None if outlook is None else Outcomes(outlook)
        return cls(model, cells, outcomes, cells.situation.steps[None], cells.wanted, shift)

    @property
    def series(self) -> np.ndarray:
        """The series' indices in the panel, (S,)."""
        return self.cells.situation.series


@dataclass(frozen=True)
class Folds:
    """Marks a backtest, whose panel holds one view of a series for each origin."""

    panel: Panel  # the whole data
    sources: np.ndarray  # (folds,) the series of `panel` that each fold views
    is_ex_post: bool  # whether the true future predictors were used


@dataclass(frozen=True)
class Rows:
    """What each flat row is, (N,). They are sorted by case, series, model and step."""

    case: np.ndarray
    series: np.ndarray
    model: np.ndarray
    step: np.ndarray


@dataclass(frozen=True)
class Result:
    """The forecasts of some models, for some cases."""

    fits: Fits
    pieces: tuple[Piece, ...]
    labels: dict[str, np.ndarray]  # columns that name the cases
    total_by: str | None = None  # "horizon", or a calendar period
    actuals_by: str | None = None  # the period whose observed part the totals include
    pair: tuple[int, int] | None = None  # the cases of a difference
    folds: Folds | None = None

    @property
    def panel(self) -> Panel:
        """The history."""
        return panel_of(self.fits)

    @cached_property
    def _counts(self) -> np.ndarray:
        """The number of rows by case, series and model."""
        n_cases = len(next(iter(self.labels.values()), [0]))
        counts = np.zeros((n_cases, self.panel.n_series, len(self.fits)), dtype=np.intp)
        for piece in self.pieces:
            counts[:, piece.series, piece.model] = np.count_nonzero(piece.wanted, axis=2)
        return counts

    @property
    def n_rows(self) -> int:
        """N, the number of rows."""
        return int(self._counts.sum())

    def first_cells(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the cases and the series that the first rows belong to."""
        counts = self._counts.sum(axis=2)
        case, series = np.nonzero(
            (counts.cumsum().reshape(counts.shape) - counts < n_rows) & (counts > 0)
        )
        return np.unique(case), np.unique(series)

    @cached_property
    def _places(self) -> dict[Piece, tuple[np.ndarray | None, np.ndarray | slice]]:
        """For each piece, its wanted cells (None if all), and the rows that they fill."""
        counts = self._counts
        starts = counts.cumsum().reshape(counts.shape) - counts
        places: dict[Piece, tuple[np.ndarray | None, np.ndarray | slice]] = {}
        for piece in self.pieces:
            first = starts[:, piece.series, piece.model, None]
            sizes = counts[:, piece.series, piece.model].ravel()
            cells = None if sizes.sum() == piece.wanted.size else piece.wanted
            if (np.diff(first.ravel()) == sizes[:-1]).all():
                places[piece] = cells, slice(first.flat[0], first.flat[0] + sizes.sum())
            elif cells is None:
                places[piece] = None, (first + np.arange(piece.wanted.shape[2])).ravel()
            else:
                places[piece] = cells, (first + cells.cumsum(axis=2) - 1)[cells]
        return places

    @one_blas_thread()
    def collect(
        self,
        measure: Callable[[Piece], np.ndarray | None],
        leading: tuple[int, ...] = (),
        dtype: DTypeLike = np.float64,
    ) -> np.ndarray:
        """Measure every piece, (*leading, C, S, H), into rows (*leading, N). None gives NaN."""
        flat: np.ndarray = np.empty((*leading, self.n_rows), dtype=dtype)
        for piece, (cells, rows) in self._places.items():
            values = measure(piece)
            if values is None:
                flat[..., rows] = np.nan
                continue
            values = np.broadcast_to(values, leading + piece.wanted.shape)
            flat[..., rows] = values.reshape(*leading, -1) if cells is None else values[..., cells]
        return flat

    def spread(self, flat: np.ndarray, piece: Piece) -> np.ndarray:
        """Return a piece's part, (C, S, H), of values (N,), with NaN in cells that are no row."""
        cells, rows = self._places[piece]
        if cells is None:
            return flat[rows].reshape(piece.wanted.shape)
        values = np.full(cells.shape, np.nan)
        values[cells] = flat[rows]
        return values

    def column(self, name: str) -> np.ndarray:
        """Return one of the pieces' further columns, (N,)."""
        dtype = self.pieces[0].columns[name].dtype
        return self.collect(lambda piece: piece.columns[name], dtype=dtype)

    @cached_property
    def rows(self) -> Rows:
        """What each row is."""
        units = np.nonzero(self._counts)
        case, series, model = (np.repeat(index, self._counts[units]) for index in units)
        return Rows(case, series, model, self.collect(lambda piece: piece.steps, dtype=np.int64))

    def _measure(
        self, measure: Callable[[Outcomes], np.ndarray], leading: tuple[int, ...] = ()
    ) -> np.ndarray:
        def shifted(piece: Piece) -> np.ndarray | None:
            if piece.outcomes is None:
                return None
            values = measure(piece.outcomes)
            return values if piece.shift is None else values + piece.shift

        return self.collect(shifted, leading)

    def mean(self) -> np.ndarray:
        """Return the means, (N,)."""
        return self._measure(Outcomes.mean)

    def quantile(self, p: np.ndarray) -> np.ndarray:
        """Return the quantiles, (P, N)."""
        return self._measure(lambda outcomes: outcomes.quantile(p), p.shape)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        """Return P(Y <= x), or with `strict` P(Y < x), for x (N,)."""

        def probability(piece: Piece) -> np.ndarray | None:
            if piece.outcomes is None:
                return None
            limit = self.spread(x, piece) - (0.0 if piece.shift is None else piece.shift)
            return np.where(np.isnan(limit), np.nan, piece.outcomes.cdf(limit, strict))

        return self.collect(probability)
