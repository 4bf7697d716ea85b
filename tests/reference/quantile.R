# Quantile regressions by quantreg's rq, with summary.rq(se = "ker"). Run from the project's root.
suppressMessages({library(quantreg); library(jsonlite)})
read <- function(name) read.csv(file.path("datasets/csv", paste0(name, ".csv")))

case <- function(name, formula, quantiles, explicit = formula) {
  data <- read(name)
  data$t <- seq_len(nrow(data))
  data$quarter <- factor((data$t - 1) %% 4)
  fits <- lapply(quantiles, function(tau) {
    is_unique <- TRUE
    fit <- withCallingHandlers(rq(as.formula(explicit), tau, data), warning = function(w) {
      is_unique <<- FALSE
      invokeRestart("muffleWarning")
    })
    table <- unname(summary(fit, se = "ker")$coefficients)
    list(quantile = tau, is_unique = is_unique, estimate = I(table[, 1]), std_error = I(table[, 2]),
         p_value = I(table[, 4]), loss = fit$rho, log_lik = c(logLik(fit)))
  })
  list(data = name, formula = formula, fits = fits)
}
cases <- list(
  case("engel", "foodexp ~ income", c(0.01, 0.025, 0.1, 0.25, 0.5, 0.9, 0.975)),
  case("engel", "log(foodexp) ~ log(income) + I(log(income)^2)", c(0.2, 0.5, 0.95)),
  case("engel", "foodexp ~ 0 + income", c(0.3, 0.5)),
  case("engel", "foodexp ~ 1", c(0.2, 0.5)),
  case("us_change", "Consumption ~ Income + Production + Savings + Unemployment", c(0.05, 0.5, 0.8)),
  case("aus_production", "Beer ~ trend() + season()", c(0.1, 0.5, 0.9), "Beer ~ t + quarter"),
  case("aus_production", "Bricks ~ trend() + Cement", c(0.25, 0.5), "Bricks ~ t + Cement"),
  case("eu_stock_markets", "DAX ~ SMI + CAC + FTSE", c(0.001, 0.1, 0.5, 0.99))
)
write_json(cases, "tests/reference/quantile.json", digits = I(14), auto_unbox = TRUE)
