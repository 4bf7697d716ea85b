"""`forecast()` and `generate()`, from the user's arguments."""

from __future__ import annotations

import secrets

import numpy as np

from tslm import limits
from tslm.errors import TslmError, one_of, whole_number
from tslm.fitting import Fits, ModelFit
from tslm.forecasting import Calibration, Futures, Options, Result, forecast_models, outcomes
from tslm.workflows.scenarios import ScenarioGrid, Scenarios, ScenarioTable, read_futures

FUTURE_TYPES = (dict, Scenarios, ScenarioGrid, ScenarioTable)


def read_options(
    interval: str = "prediction",
    approx_normal: bool = False,
    bootstrap: bool = False,
    times: int | None = None,
    seed: int | None = None,
) -> Options:
    """Check the options of a forecast. Without a seed, simulated results still repeat."""
    one_of(interval, ["prediction", "confidence"], "interval")
    if bootstrap and interval == "confidence":
        raise TslmError('bootstrap=True resamples the errors, which interval="confidence" omits.')
    times = Options.times if times is None else whole_number(times, "times")
    seed = 0 if seed is None else whole_number(seed, "seed", 0)
    return Options(interval, bool(approx_normal), bool(bootstrap), times, seed)


def forecast(fits: Fits, h: object, new_data: object, options: Options, calibrate: bool) -> Result:
    """Forecast every model."""
    if calibrate and options.interval == "confidence":
        raise TslmError('calibrate=True sizes prediction intervals, not interval="confidence".')
    fits, futures = read_futures(fits, h, new_data)
    calibrations = (
        {n: _calibration(n, fit, futures) for n, fit in fits.items()} if calibrate else None
    )
    return forecast_models(fits, futures, options, calibrations)


def _calibration(name: str, fit: ModelFit, futures: Futures) -> Calibration:
    from tslm.workflows.calibration import calibrate

    steps = futures.slots(fit.panel, np.arange(fit.panel.n_series), consecutive=True)
    return calibrate(name, fit, steps.shape[1])


def generate(
    fits: Fits, h: object, new_data: object, times: int, seed: int | None, bootstrap: bool
) -> tuple[Result, np.ndarray]:
    """Return the rows of a forecast, and simulated values (times, N) of them."""
    seed = secrets.randbits(63) if seed is None else seed
    options = read_options(bootstrap=bootstrap, times=times, seed=seed)
    result = forecast(fits, h, new_data, options, calibrate=False)
    size = options.times * result.n_rows
    limits.check(size, limits.FORECAST_ROWS, "simulated rows", "Lower times= or h=.")
    return result, result.collect(
        lambda piece: None if piece.outcomes is None else outcomes.generate(piece.outcomes.outlook),
        (options.times,),
    )
