"""The plain way to do each job: statsmodels on one series at a time, gathered by pandas."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats import diagnostic
from statsmodels.stats.outliers_influence import variance_inflation_factor

from benchmarks.sweep_data import Subject


class Plain:
    """One series. Each method is named after the verb that it stands in for."""

    def __init__(self, rows: pd.DataFrame, subject: Subject) -> None:
        self.rows, self.subject = rows, subject

    @cached_property
    def data(self):
        rows = self.rows.sort_values("date")
        season = getattr(rows["date"].dt, self.subject.shape.season)
        return rows.assign(t=np.arange(len(rows)), season=season)

    def formula(self):
        """Return the shape's formula, or None for every column, which patsy cannot nest so deep."""
        return self.subject.shape.plain_formula or None

    def ols(self, data, formula=None):
        if formula := formula or self.formula():
            return smf.ols(formula, data).fit()
        return sm.OLS(data["y"], self.columns(data)).fit()

    def columns(self, data):
        return (
            data if self.formula() else sm.add_constant(data.filter(like="x"), has_constant="add")
        )

    @cached_property
    def fit(self):
        return self.ols(self.data)

    @cached_property
    def future(self):
        return self.data.tail(12).assign(t=lambda rows: rows["t"] + 12)

    def model(self):
        return self.fit.params

    def forecast(self):
        return self.fit.get_prediction(self.columns(self.future)).summary_frame()

    def backtest(self):
        rows, is_panel = len(self.data), bool(self.subject.keys)
        init = self.subject.shape.init if is_panel else rows * 3 // 4
        errors = []
        for origin in range(init, rows, 1 if is_panel else max(1, rows // 48)):
            test = self.data.iloc[origin : origin + 3]
            errors.append(test["y"] - self.ols(self.data.iloc[:origin]).predict(self.columns(test)))
        return pd.concat(errors).abs().agg(["mean"])

    def tables(self):
        return pd.concat([self.glance(), self.tidy(), self.augment(), self.ljung_box()])

    def tidy(self, fit=None):
        fit = fit or self.fit
        return pd.DataFrame({"b": fit.params, "se": fit.bse, "t": fit.tvalues, "p": fit.pvalues})

    def robust(self):
        return self.tidy(self.fit.model.fit(cov_type="HAC", cov_kwds={"maxlags": 3}))

    def glance(self):
        names = ["rsquared", "rsquared_adj", "scale", "fvalue", "f_pvalue", "llf", "aic", "bic"]
        press = (self.fit.get_influence().resid_press ** 2).mean()
        return pd.DataFrame([{name: getattr(self.fit, name) for name in names} | {"CV": press}])

    def augment(self):
        return self.data[["date", "y"]].assign(fitted=self.fit.fittedvalues, resid=self.fit.resid)

    def ljung_box(self):
        return diagnostic.acorr_ljungbox(self.fit.resid, lags=[min(12, len(self.data) // 5)])

    def diagnose(self):
        fit, x = self.fit, self.fit.model.exog
        half = len(x) // 2
        p_values = [
            self.ljung_box()["lb_pvalue"].iloc[0],
            diagnostic.acorr_breusch_godfrey(fit, 1)[1],
            diagnostic.het_breuschpagan(fit.resid, x)[1],
            diagnostic.het_white(fit.resid, x)[1],
            diagnostic.linear_reset(fit, use_f=True).pvalue,
            diagnostic.normal_ad(fit.resid)[1],
            stats.shapiro(fit.resid)[1],
            sum(sm.OLS(fit.resid[part], x[part]).fit().ssr for part in np.s_[:half, half:]),
        ]
        return pd.Series(p_values)

    def vif(self):
        x = self.fit.model.exog
        return pd.Series([variance_inflation_factor(x, j) for j in range(x.shape[1])[-2:]])

    def influence(self):
        found = self.fit.get_influence()
        return pd.DataFrame({"hat": found.hat_matrix_diag, "cook": found.cooks_distance[0]})

    def acf(self):
        residuals = self.fit.resid
        return pd.DataFrame({"a": sm.tsa.acf(residuals, nlags=24), "p": sm.tsa.pacf(residuals, 24)})

    def design_matrix(self):
        return pd.DataFrame(self.fit.model.exog, columns=self.fit.params.index)

    def components(self):
        return self.design_matrix() * self.fit.params

    def vcov(self):
        return self.fit.cov_params()

    def accuracy(self):
        errors, y = self.fit.resid, self.data["y"]
        scale = y.diff(12).abs().mean()
        measures = [errors.mean(), errors.std(), (errors / y).abs().mean(), errors.autocorr()]
        return pd.Series([*measures, errors.abs().mean() / scale])

    def report_text(self):
        return pd.Series([self.fit.summary().as_text()])

    def rolling(self):
        from statsmodels.regression.rolling import RollingOLS

        fit = RollingOLS.from_formula("y ~ t + x", self.data, window=24).fit()
        return pd.concat([fit.params, fit.bse], axis=1)

    def glm(self):
        return (
            smf.glm("count ~ t + C(season) + x", self.data, family=sm.families.Poisson())
            .fit()
            .params
        )

    def quantile(self):
        return smf.quantreg("y ~ t + x", self.data).fit(0.5).params

    def autoregressive(self):
        x = self.data[["t", "x"]].to_numpy()
        return pd.Series(sm.tsa.ARIMA(self.data["y"].to_numpy(), x, order=(1, 0, 0)).fit().params)

    def subsets(self):
        terms = ["t", "C(season)", "x", "z"]
        picks = [[term for j, term in enumerate(terms) if n >> j & 1] for n in range(16)]
        return pd.Series([self.ols(self.data, " + ".join(["y ~ 1", *p])).aic for p in picks])


def each_series(subject: Subject) -> list[Plain]:
    """Split a frame into its series."""
    if not subject.keys:
        return [Plain(subject.frame, subject)]
    return [Plain(rows, subject) for _, rows in subject.frame.groupby(subject.keys)]
