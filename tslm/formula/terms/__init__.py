"""The registry of terms. A new term is one file here, and its line in `_CLASSES`."""

from tslm.formula.terms.easter import Easter
from tslm.formula.terms.elementwise import Elementwise
from tslm.formula.terms.factor import Factor
from tslm.formula.terms.fourier import Fourier
from tslm.formula.terms.holiday import Holiday
from tslm.formula.terms.interventions import Event, Spike, Step
from tslm.formula.terms.lag import Diff, Lag
from tslm.formula.terms.poly import Poly
from tslm.formula.terms.power_transforms import BoxCox, ScaledLogit
from tslm.formula.terms.scale import Scale
from tslm.formula.terms.season import Season
from tslm.formula.terms.spline import Spline
from tslm.formula.terms.trading_days import TradingDays
from tslm.formula.terms.trend import Trend
from tslm.formula.variable import Variable

_CLASSES: tuple[type[Variable], ...] = (
    Trend,
    Season,
    Fourier,
    Lag,
    Diff,
    Holiday,
    Easter,
    TradingDays,
    Spike,
    Step,
    Event,
    Poly,
    Spline,
    Scale,
    Factor,
    BoxCox,
    ScaledLogit,
    Elementwise,
)
TERMS = {function: term for term in _CLASSES for function in term.functions}
