"""From fitted models and a description of the future to distributions of the response."""

from tslm.forecasting.forecast import applying, forecast_models
from tslm.forecasting.futures import Assumed, Futures, Given
from tslm.forecasting.outcomes import Outcomes
from tslm.forecasting.outlook import Calibration, Options, Outlook
from tslm.forecasting.result import Folds, Piece, Result
from tslm.forecasting.settings import Setting, Situation

__all__ = [
    "Assumed",
    "Calibration",
    "Folds",
    "Futures",
    "Given",
    "Options",
    "Outcomes",
    "Outlook",
    "Piece",
    "Result",
    "Setting",
    "Situation",
    "applying",
    "forecast_models",
]
