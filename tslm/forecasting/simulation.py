"""Joint sample paths, for what has no closed form."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tslm import limits
from tslm.distributions import Draws, Shocks, Transform
from tslm.errors import TslmError
from tslm.forecasting.outlook import Outlook

# Terms are evaluated for about this many values at a time.
_STRIDE_VALUES = 4_000_000
_RUNAWAY_SCALES = 20
# A path that runs away is held here, so that its later terms stay finite.
_LARGEST = 1e30
_ONE_SIGMA = np.array([0.15865525393145707, 0.8413447460685429])


@dataclass(frozen=True)
class Paths:
    """Draws of u, (D, C, S, H), and the map from y to u."""

    u: np.ndarray
    transform: Transform | None
    # In a recursion, the few paths that draw explosive coefficients must not decide the mean.
    can_run_away: bool = False

    def response(self) -> np.ndarray:
        """Return the draws of y."""
        return self.u if self.transform is None else self.transform.inverse(self.u)

    def mean(self) -> np.ndarray:
        """Return the mean of y. Back-transformed t draws have none, so they are not averaged."""
        is_plain = self.transform is None or self.transform.is_affine
        if is_plain and not self.can_run_away:
            return self.response().mean(axis=0)
        low, high = Draws(self.u).quantile(_ONE_SIGMA)
        scale, u = (high - low) / 2, self.u
        if self.can_run_away:
            reach = np.where(scale > 0, _RUNAWAY_SCALES * scale, np.inf)
            u = u.clip(low - reach, high + reach)
        if self.transform is None:
            return u.mean(axis=0)
        return self.transform.mean(u.mean(axis=0)[None], scale[None] ** 2).mean(axis=0)


def shocks_for(outlook: Outlook, independent: bool = False) -> Shocks:
    """Return the random numbers that an outlook's options ask for."""
    options, series = outlook.options, outlook.block.series
    size = options.times * outlook.needed.size
    limits.check(size, limits.SIMULATED_VALUES, "simulated values", "Lower times= or h=.")
    pool = None
    if options.bootstrap:
        view = outlook.fit.view(outlook.block)
        pool = view.estimate.bootstrap_pool(view.sample)
        pool = np.sort(pool.reshape(1, -1) if outlook.fit.program.pooled_keys else pool, axis=1)
        pool -= np.nansum(pool, 1, keepdims=True) / np.isfinite(pool).sum(1, keepdims=True).clip(1)
    seed = (options.seed, int(series[0])) if independent else (options.seed,)
    return Shocks(
        seed, options.times, len(series) if independent else None, pool, options.approx_normal
    )


def run_sampler(outlook: Outlook, shocks: Shocks, with_uncertain: bool = True) -> Paths:
    """Simulate the model itself, feeding each path's response back into its own lags."""
    program, cells, state = outlook.fit.program, outlook.cells, outlook.block.state
    shape = (shocks.times, *cells.wanted.shape)
    values = cells.draw(shocks) if with_uncertain else {n: v[None] for n, v in cells.values.items()}
    sampler = outlook.block.estimate.sampler(outlook.horizon, shocks)
    transform = outlook.transform_on(outlook.sheet(values))
    recursion = program.recipe.recursion
    stride = max(1, _STRIDE_VALUES // (prod(shape[:-1]) * max(len(program.recipe.names), 1)))
    if recursion is not None:
        stride = min(stride, recursion.stride)
        values[program.response.name] = np.full(shape, np.nan)
    u = np.empty(shape)
    for start in range(0, shape[-1], stride):
        slots = slice(start, min(start + stride, shape[-1]))
        sheet = outlook.sheet(values, slots)
        sheet.lost |= outlook.lost[..., slots]
        z = sampler(outlook.future(sheet, n_leading=2))
        u[..., slots] = program.response.undifference(z, sheet, state)
        if (sheet.lost & ~outlook.lost[..., slots]).any():
            u[..., slots] = np.where(sheet.lost, np.nan, u[..., slots])
        if recursion is not None:
            paths = Paths(u[..., slots], program.response.transform(sheet, state))
            values[program.response.name][..., slots] = paths.response().clip(-_LARGEST, _LARGEST)
    return Paths(u, transform, can_run_away=recursion is not None)


def simulate(outlook: Outlook) -> Paths:
    """Return paths that agree with the forecast's own intervals, whatever its options."""
    options, shocks = outlook.options, shocks_for(outlook)
    is_uncertain = bool(outlook.cells.uncertain.any())
    inner = None if options.bootstrap else outlook.exact
    if options.calibration is not None:
        certain = None
        if inner is None or is_uncertain:
            certain = run_sampler(outlook, shocks, with_uncertain=False)
            inner = inner or Draws(certain.u)
        draws = options.calibration.apply(inner, outlook.cells.situation).sample(shocks)
        assert draws is not None
        if certain is None or not is_uncertain:
            return Paths(draws, outlook.transform)
        # With the same shocks, the gap between the two runs is the predictors' doing alone.
        uncertain = run_sampler(outlook, shocks)
        return replace(uncertain, u=draws + uncertain.u - certain.u)
    draws = None if inner is None or is_uncertain else inner.sample(shocks)
    if draws is not None:
        return Paths(np.broadcast_to(draws, (len(draws), *outlook.needed.shape)), outlook.transform)
    if options.interval == "confidence":
        raise TslmError(
            'interval="confidence" needs predictors that are known, and any lags of the response '
            "to enter linearly. Use the default prediction intervals."
        )
    return run_sampler(outlook, shocks)
