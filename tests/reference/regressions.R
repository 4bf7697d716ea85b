# Regressions by fable and by lm, for tests/formula. Run from the project's root.
# Each case holds back the last rows of every series, and forecasts them.
suppressMessages({
  library(fpp3)
  library(splines)
})

csv <- function(name) read.csv(Sys.glob(sprintf("datasets/csv/%s.csv*", name)), check.names = FALSE)
rows <- function(d) seq_len(nrow(d))
back <- function(x, k = 1) dplyr::lag(x, k)

# Every frame has `id`, `time`, and the steps since the series' start as `t`.
timed <- function(d, time, steps = as.numeric(time), id = "") {
  d$id <- id
  d$time <- time
  d$t <- ave(steps, d$id, FUN = function(s) s - min(s) + 1)
  d[order(d$id, d$t), ]
}
frames <- list()
d <- csv("us_change")
frames$us_change <- timed(d, yearquarter(d$Quarter))
d <- frames$us_change
d$Consumption[rows(d) %% 17 == 3] <- NA
d$Income[rows(d) %% 23 == 5 & rows(d) < 180] <- NA
frames$us_change_missing <- d
d <- csv("aus_production")
d <- d[d$Quarter >= "1992", ]
frames$beer <- timed(d, yearquarter(d$Quarter))
frames$beer_gaps <- frames$beer[!rows(d) %in% c(9:14, 30), ]
d <- csv("souvenirs")
frames$souvenirs <- timed(d, yearmonth(d$Month))
d <- csv("insurance")
frames$insurance <- timed(d, yearmonth(d$Month))
d <- csv("aus_airpassengers")
frames$air <- timed(d, d$Year)
d <- csv("us_gasoline")
d <- d[d$Week < "2005", ]
frames$gasoline <- timed(d, as.Date(d$Week), rows(d))
d <- csv("eu_stock_markets")[1:400, ]
frames$stocks <- timed(d, d$Day)
d <- csv("olympic_running")
d <- d[d$Length %in% c(100, 800), ]
frames$olympic <- timed(d, d$Year, d$Year / 4, paste(d$Length, d$Sex))
d <- csv("aus_retail")
d <- d[d$State %in% c("Tasmania", "Northern Territory") &
  d$Industry %in% c("Food retailing", "Other specialised food retailing"), ]
frames$retail <- timed(d, yearmonth(d$Month), id = paste(d$State, d$Industry))

elec <- csv("vic_elec")
elec$Holiday <- elec$Holiday == "True"
clock <- as.POSIXct(substr(elec$Time, 1, 19), format = "%Y-%m-%dT%H:%M:%S", tz = "UTC")
elec$phase <- as.numeric(clock) / 1800
elec$slot <- factor(format(clock, "%H:%M"))
elec$weekday <- factor(format(clock, "%u"))
frames$elec <- timed(elec, elec$Time, rows(elec))
frames$elec_april <- frames$elec[substr(elec$Date, 1, 7) %in% c("2013-03", "2013-04"), ]
frames$elec_april$t <- rows(frames$elec_april)
d <- elec |>
  group_by(Date) |>
  summarise(Demand = sum(Demand) / 1000, Temperature = max(Temperature), Holiday = any(Holiday)) |>
  as.data.frame()
d$weekday <- factor(format(as.Date(d$Date), "%u"))
d$month <- factor(substr(d$Date, 6, 7))
d$Kind <- ifelse(d$Holiday, "holiday", ifelse(d$weekday %in% 6:7, "weekend", "work"))
frames$daily <- timed(d, as.Date(d$Date))
d <- d[d$weekday %in% 1:5, ]
frames$business <- droplevels(timed(d[!d$Holiday, ], as.Date(d$Date[!d$Holiday]), which(!d$Holiday)))

waves <- function(phase, period, harmonics) {
  do.call(cbind, lapply(harmonics, function(k) {
    cbind(cospi(2 * k * phase / period), sinpi(2 * k * phase / period))
  }))
}

CRITERIA <- c("r_squared", "adj_r_squared", "sigma2", "log_lik", "AIC", "AICc", "BIC", "CV", "df_residual")
sampled <- function(n) unique(round(seq(1, n, length.out = 7)))
by_series <- function(frame, h, fit) {
  lapply(split(frames[[frame]], frames[[frame]]$id), function(d) fit(d, head(d, -h), tail(d, h)))
}

# fable's intervals are normal.
with_fable <- function(frame, formula, h = 4) {
  series <- by_series(frame, h, function(d, train, future) {
    fit <- model(as_tsibble(train, index = time), TSLM(as.formula(formula)))
    fc <- forecast(fit, new_data = as_tsibble(future, index = time))
    dist <- fc[[distribution_var(fc)]]
    known <- which(!is.na(fitted(fit)$.fitted))
    at <- known[sampled(length(known))]
    list(
      coef = tidy(fit)$estimate, std_error = tidy(fit)$std.error,
      glance = as.list(setNames(glance(fit)[sub("df_residual", "df.residual", CRITERIA)], CRITERIA)),
      rows = at - 1, fitted = fitted(fit)$.fitted[at],
      median = quantile(dist, 0.5), lower = quantile(dist, 0.025), upper = quantile(dist, 0.975)
    )
  })
  list(frame = frame, formula = formula, h = h, normal = TRUE, series = unname(series))
}

# `explicit` is the same model for lm. Lags are taken first, so that they reach into the history.
with_lm <- function(frame, formula, explicit, h = 4, inverse = function(z, d) z,
                    prepare = identity, same_basis = TRUE) {
  series <- by_series(frame, h, function(d, ...) {
    d <- prepare(d)
    train <- head(d, -h)
    fit <- lm(explicit, train, na.action = na.exclude)
    e <- na.omit(residuals(fit))
    n <- length(e)
    k <- fit$rank
    aic <- n * log(sum(e^2) / n) + 2 * (k + 1)
    leverage <- hatvalues(fit)[names(e)]
    bands <- inverse(predict(fit, tail(d, h), interval = "prediction"), tail(d, h))
    at <- which(!is.na(residuals(fit)))[sampled(n)]
    list(
      coef = if (same_basis) unname(coef(fit)),
      std_error = if (same_basis) unname(sqrt(diag(vcov(fit)))),
      glance = as.list(setNames(c(
        summary(fit)$r.squared, summary(fit)$adj.r.squared, sigma(fit)^2, logLik(fit), aic,
        aic + 2 * (k + 1) * (k + 2) / (n - k - 2), aic + (k + 1) * (log(n) - 2),
        mean((e / (1 - leverage))[leverage < 1 - 1e-9]^2), fit$df.residual
      ), CRITERIA)),
      rows = unname(at) - 1, fitted = unname(inverse(fitted(fit), train)[at]),
      median = unname(bands[, 1]), lower = unname(pmin(bands[, 2], bands[, 3])),
      upper = unname(pmax(bands[, 2], bands[, 3]))
    )
  })
  list(frame = frame, formula = formula, h = h, normal = FALSE, series = unname(series))
}
exp_of <- function(z, d) exp(z)
quarter_of <- function(time) factor(quarter(time))
month_of <- function(time) factor(month(time))

cases <- list(
  with_fable("us_change", "Consumption ~ Income"),
  with_fable("us_change", "Consumption ~ Income + Production + Unemployment + Savings"),
  with_fable("us_change", "Consumption ~ Income * Savings + I(Unemployment^2)"),
  with_fable("us_change", "Consumption ~ (Income + Production + Savings)^2"),
  with_fable("us_change", "Consumption ~ trend() + season() + pmax(Income, 0) + abs(Savings)"),
  with_fable("beer", "Beer ~ trend() + season()"),
  with_fable("beer", "Beer ~ trend() + fourier(K = 2)"),
  with_fable("beer", "log(Beer) ~ trend() * season()"),
  with_fable("beer", "sqrt(Gas) ~ trend() + I(trend()^2) + season()"),
  with_fable("beer", "box_cox(Cement, 0.3) ~ trend() + log(Electricity)"),
  with_fable("souvenirs", "log(Sales) ~ trend() + season()", 12),
  with_fable("souvenirs", "log(Sales + 1) ~ trend() + fourier(K = 3)"),
  with_fable("insurance", "Quotes ~ TVadverts"),
  with_fable("air", "Passengers ~ trend(knots = c(1989, 2000))"),
  with_fable("stocks", "DAX ~ SMI + CAC + FTSE"),
  with_fable("retail", "log(Turnover) ~ trend() + season()"),
  with_fable("olympic", "Time ~ trend()", 2),
  with_lm("insurance", "Quotes ~ TVadverts + lag(TVadverts)", Quotes ~ TVadverts + a,
    prepare = \(d) transform(d, a = back(TVadverts))
  ),
  with_lm("us_change", "Consumption ~ 0 + Income + Savings", Consumption ~ 0 + Income + Savings),
  with_lm("us_change", "Consumption ~ poly(Income, 3) + scale(Savings)",
    Consumption ~ poly(Income, 3) + scale(Savings)
  ),
  with_lm("us_change", "Consumption ~ lag(Income, 0:2) + diff(Savings, 4)",
    Consumption ~ Income + a + b + change,
    prepare = \(d) transform(d, a = back(Income), b = back(Income, 2), change = Savings - back(Savings, 4))
  ),
  with_lm("us_change", "Consumption ~ lag(Consumption, 4) + Income", Consumption ~ a + Income,
    prepare = \(d) transform(d, a = back(Consumption, 4))
  ),
  with_lm("us_change_missing", "Consumption ~ trend() + Income + Savings", Consumption ~ t + Income + Savings),
  with_lm("us_change_missing", "Consumption ~ spline(Income, df = 4) + lag(Income)",
    Consumption ~ ns(Income, df = 4) + a,
    prepare = \(d) transform(d, a = back(Income)), same_basis = FALSE
  ),
  with_lm("beer", "Beer ~ 0 + season() + trend()", Beer ~ 0 + quarter_of(time) + t),
  with_lm("beer", "Beer ~ season() + trend():season()", Beer ~ quarter_of(time) + t:quarter_of(time)),
  with_lm("beer", "Beer ~ season() + spike('1995Q4') + step('2001Q3')",
    Beer ~ quarter_of(time) + I(t == 16) + I(t >= 39)
  ),
  with_lm("beer", "diff(log(Gas), 4) ~ trend()", z ~ t,
    prepare = \(d) transform(d, before = back(Gas, 4), z = log(Gas / back(Gas, 4))),
    inverse = \(z, d) exp(z) * d$before
  ),
  with_lm("beer", "log(Gas / Electricity) ~ trend() + season()", log(Gas / Electricity) ~ t + quarter_of(time),
    inverse = \(z, d) exp(z) * d$Electricity
  ),
  with_lm("beer", "1 / Beer ~ season()", I(1 / Beer) ~ quarter_of(time), inverse = \(z, d) 1 / z),
  with_lm("beer", "scaled_logit(Beer, 300, 600) ~ trend() + season()",
    log((Beer - 300) / (600 - Beer)) ~ t + quarter_of(time),
    inverse = \(z, d) 300 + 300 * plogis(z)
  ),
  with_lm("beer_gaps", "Beer / 1000 ~ trend(knots = 2000) + season() + lag(Gas)",
    I(Beer / 1000) ~ t + pmax(0, t - 33) + quarter_of(time) + a,
    prepare = \(d) transform(d, a = Gas[match(t - 1, t)]), inverse = \(z, d) 1000 * z
  ),
  with_lm("souvenirs", "log10(Sales) ~ spline(trend(), knots = c(20, 50)) + season()",
    log10(Sales) ~ ns(t, knots = c(20, 50)) + month_of(time),
    h = 12, inverse = \(z, d) 10^z, same_basis = FALSE
  ),
  with_lm("souvenirs", "log(Sales) ~ trend() + season('year', by = 'quarter') + trading_days()",
    log(Sales) ~ t + quarter_of(time) + working,
    prepare = \(d) transform(d, working = sapply(rows(d), \(i) {
      sum(format(seq(as.Date(time[i]), as.Date(time[i] + 1) - 1, 1), "%u") < "6")
    })), inverse = exp_of
  ),
  with_lm("gasoline", "Barrels ~ trend() + fourier(K = 5)", Barrels ~ t + waves(t, 365.25 / 7, 1:5),
    same_basis = FALSE
  ),
  with_lm("gasoline", "Barrels ~ trend() + season()", Barrels ~ t + factor(pmin(isoweek(time), 52))),
  with_lm("retail", "log(Turnover) ~ poly(trend(), 2) + fourier(K = 2)",
    log(Turnover) ~ poly(t, 2) + waves(as.numeric(time), 12, 1:2),
    inverse = exp_of
  ),
  with_lm("retail", "Turnover ~ spline(trend(), df = 5) + season()", Turnover ~ ns(t, df = 5) + month_of(time),
    same_basis = FALSE
  ),
  with_lm("daily", "Demand ~ Temperature + I(Temperature^2) + season() + Holiday",
    Demand ~ Temperature + I(Temperature^2) + weekday + Holiday,
    h = 7
  ),
  with_lm("daily", "Demand ~ Kind * Temperature + fourier('year', K = 2)",
    Demand ~ Kind * Temperature + waves(as.numeric(time), 365.25, 1:2),
    h = 7
  ),
  with_lm("daily", "Demand ~ C(Kind, base = 'work') + season('year', by = 'month') + lag(Holiday)",
    Demand ~ relevel(factor(Kind), "work") + month + a,
    h = 7, prepare = \(d) transform(d, a = back(Holiday))
  ),
  with_lm("business", "Demand ~ trend() + season() + Temperature", Demand ~ t + weekday + Temperature),
  with_lm("elec_april", "Demand ~ trend() + season() + lag(Temperature, 2)", Demand ~ t + slot + a,
    prepare = \(d) transform(d, a = back(Temperature, 2))
  )
)

# Victoria's public holidays, with days in lieu and Easter Saturday.
victoria <- c(
  paste0("2012-", c("01-01", "01-02", "01-26", "03-12", "04-06", "04-07", "04-09", "04-25", "06-11", "11-06", "12-25", "12-26")),
  paste0("2013-", c("01-01", "01-28", "03-11", "03-29", "03-30", "04-01", "04-25", "06-10", "11-05", "12-25", "12-26")),
  paste0("2014-", c("01-01", "01-27", "03-10", "04-18", "04-19", "04-21", "04-25", "06-09", "11-04", "12-25", "12-26"))
)
cases <- c(cases, list(with_lm("elec",
  paste(
    "Demand ~ trend() + spline(Temperature, df = 5) + lag(Temperature, c(1, 48)) + holiday('AU-VIC')",
    "+ season('day') + fourier('week', K = 5) + fourier('year', K = 3)"
  ),
  Demand ~ t + ns(Temperature, df = 5) + a + b + I(Date %in% victoria) + slot +
    waves(phase, 336, 1:5) + waves(phase, 17532, 1:3),
  h = 8, prepare = \(d) transform(d, a = back(Temperature), b = back(Temperature, 48)), same_basis = FALSE
)))

lambdas <- lapply(split(frames$retail$Turnover, frames$retail$id), \(y) unname(guerrero(y, .period = 12)))
lambdas <- list(
  retail = unname(unlist(lambdas)), beer = unname(guerrero(frames$beer$Gas, .period = 4)),
  air = unname(guerrero(frames$air$Passengers, .period = 1))
)
jsonlite::write_json(list(cases = cases, lambdas = lambdas), "tests/reference/regressions.json",
  digits = I(13), auto_unbox = TRUE, null = "null", na = "null"
)
