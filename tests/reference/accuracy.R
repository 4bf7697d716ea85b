# The benchmark methods and accuracy measures, by fable. Run from the project's root.
suppressMessages({library(fable); library(tsibble); library(dplyr); library(jsonlite)})
beer <- read.csv("datasets/csv/aus_production.csv") |>
  mutate(Quarter = yearquarter(Quarter)) |>
  as_tsibble(index = Quarter) |>
  filter(Quarter >= yearquarter("1992 Q1"))
train <- filter(beer, Quarter <= yearquarter("2007 Q4"))
fits <- model(train,
  mean = MEAN(Beer), naive = NAIVE(Beer), snaive = SNAIVE(Beer), drift = RW(Beer ~ drift()),
  log_snaive = SNAIVE(log(Beer)), log_drift = RW(log(Beer) ~ drift()),
  lm = TSLM(Beer ~ trend() + season()))
forecasts <- forecast(fits, h = 10, approx_normal = TRUE)
table <- function(x) as.list(select(as_tibble(x), .model | where(is.numeric)))
scores <- list(point_accuracy_measures, winkler_95 = winkler_score, CRPS = percentile_score)

folds <- stretch_tsibble(slice(beer, -n()), .init = 60, .step = 3) |>
  model(snaive = SNAIVE(Beer), lm = TSLM(Beer ~ trend() + season())) |>
  forecast(h = 4) |>
  group_by(.id, .model) |>
  mutate(h = row_number()) |>
  ungroup() |>
  as_fable(response = "Beer", distribution = Beer)

write_json(list(
  forecasts = table(transmute(as_tibble(forecasts), .model, .mean, .median = median(Beer),
                              .lower_95 = quantile(Beer, 0.025), .upper_80 = quantile(Beer, 0.9))),
  tidy = table(tidy(select(fits, mean, drift))),
  glance = table(glance(select(fits, -lm))),
  training = table(accuracy(fits)),
  test = table(accuracy(forecasts, beer, measures = scores)),
  by_h = table(suppressWarnings(accuracy(folds, beer, by = c(".model", "h"))))
), "tests/reference/accuracy.json", digits = 11, na = "null")
