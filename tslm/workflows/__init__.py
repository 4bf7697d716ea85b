"""Whatever refits a model: backtests, search, ex-ante predictors and calibration."""
