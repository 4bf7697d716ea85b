"""AutoTSLM on daily and weekly data, over rolling origins.

Every method is refitted at the same origins and scored by CRPS: twice the mean pinball loss at
percentiles 1 to 99.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tslm import TSLM, AutoTSLM, datasets

PERCENTILES = np.arange(1, 100) / 100


@dataclass(frozen=True)
class Case:
    name: str
    data: pd.DataFrame  # ds, y and the predictors
    first: int  # rows in the first fit
    step: int
    h: int
    calendar_terms: str  # what the plain TSLM is given, and the others find for themselves
    predictors: tuple[str, ...] = ()

    def folds(self) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
        ends = range(self.first, len(self.data) - self.h + 1, self.step)
        return [(self.data[:end], self.data[end : end + self.h]) for end in ends]


def cases() -> list[Case]:
    days = datasets.load("vic_elec").resample("D")
    hottest = days.Temperature.max()
    daily = pd.DataFrame(
        {
            "y": days.Demand.sum() / 1000,
            "cooling": (hottest - 22).clip(lower=0),
            "heating": (20 - hottest).clip(lower=0),
            "closed": days.Holiday.max().astype(float),
        }
    )
    daily = daily.tz_localize(None).rename_axis("ds").reset_index()
    weekly = datasets.load("us_gasoline").Barrels.rename("y").rename_axis("ds").reset_index()
    terms, weather = 'trend() + season() + fourier("year", K=4)', ("cooling", "heating", "closed")
    return [
        Case("daily vic_elec, 14 days ahead", daily, 730, 11, 14, terms),
        Case("the same, given temperature and holidays", daily, 730, 11, 14, terms, weather),
        Case("weekly us_gasoline, 13 weeks ahead", weekly, 520, 23, 13, "trend() + fourier(K=12)"),
    ]


def crps(quantiles: np.ndarray, case: Case) -> float:
    """Score quantiles (rows, 99), in the order of the folds and their steps."""
    miss = np.concatenate([test.y for _, test in case.folds()])[:, None] - quantiles
    return float(2 * np.maximum(PERCENTILES * miss, (PERCENTILES - 1) * miss).mean())


def tslm_quantiles(specification, case: Case) -> np.ndarray:
    train, test = (
        pd.concat([part.assign(fold=fold) for fold, part in enumerate(parts)], ignore_index=True)
        for parts in zip(*case.folds(), strict=True)
    )
    fit = specification.fit(train, index="ds", key="fold")
    table = fit.forecast(new_data=test.drop(columns="y")).quantile(PERCENTILES)
    return table.pivot(index=["fold", "ds"], columns=".p", values=".quantile").to_numpy()


def prophet_quantiles(case: Case) -> np.ndarray:
    from prophet import Prophet

    logging.getLogger("cmdstanpy").disabled = logging.getLogger("prophet").disabled = True
    np.random.seed(0)  # noqa: NPY002  Prophet draws from NumPy's global generator.
    rows = []
    for train, test in case.folds():
        model = Prophet(yearly_seasonality=True)
        for name in case.predictors:
            model.add_regressor(name)
        draws = model.fit(train).predictive_samples(test.drop(columns="y"))["yhat"]
        rows.append(np.quantile(draws, PERCENTILES, axis=1).T)
    return np.concatenate(rows)


def run(bench) -> None:
    for case in cases():
        automatic = AutoTSLM(" + ".join(["y ~ 1", *case.predictors]))
        plain = TSLM(" + ".join([f"y ~ {case.calendar_terms}", *case.predictors]))
        own = crps(tslm_quantiles(automatic, case), case)
        others = {"TSLM": crps(tslm_quantiles(plain, case), case)}
        try:
            others["Prophet"] = crps(prophet_quantiles(case), case)
        except ImportError:
            bench.note(f"Prophet is not installed, so it is left out of: {case.name}.")
        for name, value in others.items():
            work = f"CRPS over {name}'s: {case.name}, {len(case.folds())} origins"
            beside = f"{name}: {value:#.3g}, AutoTSLM: {own:#.3g}"
            bench.figure(work, own / value, at_most=1, peer=beside)
    bench.note(
        'The plain TSLM has `trend() + season() + fourier("year", K=4)` on the daily data and '
        "`trend() + fourier(K=12)` on the weekly. Prophet has its defaults, with the yearly season "
        "switched on. Where predictors are given, all three get their true future values. "
        "AutoTSLM's daily prior was adjusted with vic_elec in view, and its weekly prior was not "
        "adjusted on any data."
    )
