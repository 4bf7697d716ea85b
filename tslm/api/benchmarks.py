"""The simple methods that any model should beat."""

from __future__ import annotations

from dataclasses import dataclass

from tslm.api.specification import Specification
from tslm.errors import FormulaError
from tslm.estimators.base import Estimator
from tslm.estimators.benchmarks import Mean, RandomWalk
from tslm.formula import parse


@dataclass(frozen=True, repr=False, eq=False)
class _Benchmark(Specification):
    def __post_init__(self) -> None:
        super().__post_init__()
        right = parse(self.formula).right
        if right is not None and right.label != "1":
            name = type(self).__name__
            raise FormulaError(
                f'{name} takes only a response, as in {name}("y") or {name}("log(y)"). Use TSLM '
                'for terms, DRIFT("y") for a drift, and SNAIVE("y", period=) for a seasonal lag.'
            )


@dataclass(frozen=True, repr=False, eq=False)
class MEAN(_Benchmark):
    """Forecast the mean of the history.

    Args:
        formula: The response, which may be transformed, such as `"log(y)"`.
    """

    def _estimator(self) -> Estimator:
        return Mean()


@dataclass(frozen=True, repr=False, eq=False)
class NAIVE(_Benchmark):
    """Forecast the last value: a random walk.

    Args:
        formula: The response, which may be transformed, such as `"log(y)"`.
    """

    def _estimator(self) -> Estimator:
        return RandomWalk()


@dataclass(frozen=True, repr=False, eq=False)
class SNAIVE(_Benchmark):
    """Forecast the last value in the same season.

    Args:
        formula: The response, which may be transformed, such as `"log(y)"`.
        period: A number of steps, `"year"`, `"week"` or `"day"`; by default that of `season()`.
    """

    period: str | float | None = None

    def _estimator(self) -> Estimator:
        return RandomWalk(is_seasonal=True, period=self.period)


@dataclass(frozen=True, repr=False, eq=False)
class DRIFT(_Benchmark):
    """Forecast the last value plus the mean change for each step: a random walk with drift.

    Args:
        formula: The response, which may be transformed, such as `"log(y)"`.
    """

    def _estimator(self) -> Estimator:
        return RandomWalk(drift=True)
