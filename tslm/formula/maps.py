"""Invertible elementwise maps, of which a response's transformation is a chain.

Parameters are arrays that broadcast against the values. Callers silence NumPy's warnings.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

Parameter = np.ndarray | float


@dataclass(frozen=True)
class Map:
    """A map v = f(y) that is monotonic on its domain."""

    def forward(self, y: np.ndarray) -> np.ndarray:
        """Return f(y), which is not finite outside the domain."""
        raise NotImplementedError

    def inverse(self, v: np.ndarray) -> np.ndarray:
        """Return y; past the range of f, its limit there."""
        raise NotImplementedError

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        """Return the first and second derivative of the inverse; past the range, zeros."""
        raise NotImplementedError

    def log_slope(self, y: np.ndarray) -> Parameter:
        """Return log |f'(y)|."""
        raise NotImplementedError

    @property
    def increasing(self) -> np.ndarray | bool:
        """Whether f rises."""
        return True

    @property
    def is_log(self) -> np.ndarray | bool:
        """Whether f is the natural logarithm, but for a shift of y."""
        return False


@dataclass(frozen=True)
class Affine(Map):
    """v = (y * times + plus) / over. Dividing, not multiplying by 1 / over, keeps digits."""

    times: Parameter = 1.0
    plus: Parameter = 0.0
    over: Parameter = 1.0

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y * self.times + self.plus) / self.over)

    def inverse(self, v: np.ndarray) -> np.ndarray:
        return np.asarray((v * self.over - self.plus) / self.times)

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        return np.divide(self.over, self.times), 0.0

    def log_slope(self, y: np.ndarray) -> Parameter:
        return np.asarray(np.log(np.abs(np.divide(self.times, self.over))))

    @property
    def increasing(self) -> np.ndarray | bool:
        return np.asarray(np.less(self.times, 0) == np.less(self.over, 0))


@dataclass(frozen=True)
class Log(Map):
    """v = log(y), or log(1 + y)."""

    plus_one: bool = False

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.log1p(y) if self.plus_one else np.log(y))

    def inverse(self, v: np.ndarray) -> np.ndarray:
        return np.asarray(np.expm1(v) if self.plus_one else np.exp(v))

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        slope = np.exp(v)
        return slope, slope

    def log_slope(self, y: np.ndarray) -> Parameter:
        return -self.forward(y)

    @property
    def is_log(self) -> bool:
        return True


@dataclass(frozen=True)
class Exp(Map):
    """v = exp(y)."""

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(y))

    def inverse(self, v: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.maximum(v, 0.0)))

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        slope = np.where(v > 0, 1 / v, 0.0)
        return slope, -(slope**2)

    def log_slope(self, y: np.ndarray) -> Parameter:
        return y


@dataclass(frozen=True)
class Power(Map):
    """v = y^power, for y of any sign if the power is odd and positive, and else for y >= 0."""

    power: float

    @property
    def is_signed(self) -> bool:
        """Whether negative values are in the domain."""
        return self.power > 0 and self.power % 2 == 1

    def _raise(self, v: np.ndarray, exponent: float) -> np.ndarray:
        if self.is_signed:
            return np.asarray(np.copysign(np.abs(v) ** exponent, v))
        return np.asarray((np.maximum(v, 0.0) + 0.0) ** exponent)

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.where(self.is_signed | (y >= 0), y**self.power, np.nan)

    def inverse(self, v: np.ndarray) -> np.ndarray:
        return self._raise(v, 1 / self.power)

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        root, inside = 1 / self.power, (v != 0) if self.is_signed else (v > 0)
        slope = np.where(inside, root * np.abs(v) ** (root - 1), 0.0)
        return slope, np.where(inside, (root - 1) * slope / v, 0.0)

    def log_slope(self, y: np.ndarray) -> Parameter:
        return np.asarray(np.log(np.abs(self.power * y ** (self.power - 1))))

    @property
    def increasing(self) -> bool:
        return self.power > 0


@dataclass(frozen=True)
class BoxCox(Map):
    """v = (y^power - 1) / power, or log(y) where the power is 0."""

    power: np.ndarray

    def forward(self, y: np.ndarray) -> np.ndarray:
        logs = np.log(y)
        return np.where(self.is_log, logs, np.expm1(self.power * logs) / self.power)

    def inverse(self, v: np.ndarray) -> np.ndarray:
        logs = np.log1p(np.maximum(self.power * v, -1.0)) / self.power
        return np.asarray(np.exp(np.where(self.is_log, v, logs)))

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        base = self.power * v + 1
        slope = np.where(base > 0, self.inverse(v) / base, 0.0)
        return slope, np.where(base > 0, (1 - self.power) * slope / base, 0.0)

    def log_slope(self, y: np.ndarray) -> Parameter:
        return np.where(self.power == 1, 0.0, (self.power - 1) * np.log(y))

    @property
    def is_log(self) -> np.ndarray:
        return np.asarray(self.power == 0)


@dataclass(frozen=True)
class Logit(Map):
    """v = log((y - lower) / (upper - y))."""

    lower: Parameter
    upper: Parameter

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.log((y - self.lower) / (self.upper - y)))

    def inverse(self, v: np.ndarray) -> np.ndarray:
        return np.asarray(self.lower + (self.upper - self.lower) / (1 + np.exp(-v)))

    def inverse_derivatives(self, v: np.ndarray) -> tuple[Parameter, Parameter]:
        slope = (self.upper - self.lower) / (2 * np.cosh(v / 2)) ** 2
        return slope, -slope * np.tanh(v / 2)

    def log_slope(self, y: np.ndarray) -> Parameter:
        return np.asarray(np.log((self.upper - self.lower) / (y - self.lower) / (self.upper - y)))
