# Regression with autoregressive errors, by R's arima. Run from the project's root.
library(jsonlite)
us_change <- read.csv("datasets/csv/us_change.csv")
insurance <- read.csv("datasets/csv/insurance.csv")
production <- read.csv("datasets/csv/aus_production.csv")
quarters <- function(n) outer(rep_len(1:4, n), 2:4, "==") + 0

# The last 6 rows are held back and forecast; `missing` are row numbers.
case <- function(data, formula, y, x, order, missing = integer()) {
  x <- as.matrix(x)
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  n <- length(y) - 6
  y[missing] <- NA
  fit <- arima(y[1:n], c(order, 0, 0), xreg = x[1:n, , drop = FALSE], method = "ML",
               optim.control = list(reltol = 1e-14, maxit = 1000))
  ours <- c(order + seq_len(ncol(x) + 1), seq_len(order))
  list(data = data, formula = formula, order = order, missing = I(missing),
       estimate = unname(coef(fit)[ours]), std_error = unname(sqrt(diag(fit$var.coef))[ours]),
       log_lik = fit$loglik, sigma2 = fit$sigma2, innovations = I(round(c(residuals(fit)), 7)),
       mean = c(predict(fit, 6, newxreg = x[n + 1:6, , drop = FALSE])$pred))
}
consumption <- function(order, missing = integer()) {
  case("us_change", "Consumption ~ Income + Unemployment", us_change$Consumption,
       us_change[c("Income", "Unemployment")], order, missing)
}
seasonal <- function(left, y, order, missing = integer()) {
  case("aus_production", paste(left, "~ trend() + season()"), y,
       cbind(seq_along(y), quarters(length(y))), order, missing)
}
cases <- list(
  consumption(1), consumption(3),
  consumption(2, c(2, 30:37, 39, 41, 100, 191)),
  consumption(3, c(1, seq(10, 180, 3), 190, 192)),
  case("insurance", "Quotes ~ TVadverts", insurance$Quotes, insurance$TVadverts, 2),
  seasonal("Beer", production$Beer, 4),
  seasonal("Beer", production$Beer, 2, c(50:70, 209:212)),
  seasonal("Gas", production$Gas, 1)
)
aicc <- function(y, x) sapply(0:5, function(order) {
  fit <- arima(y, c(order, 0, 0), xreg = x, method = "ML")
  k <- length(coef(fit)) + 1
  fit$aic + 2 * k * (k + 1) / (length(y) - k - 1) - length(y) * (1 + log(2 * pi))
})
searches <- list(
  list(data = "us_change", formula = "Consumption ~ Income",
       AICc = aicc(us_change$Consumption, us_change$Income)),
  list(data = "insurance", formula = "Quotes ~ TVadverts",
       AICc = aicc(insurance$Quotes, insurance$TVadverts))
)
write_json(list(cases = cases, searches = searches), "tests/reference/autoregressive.json",
           digits = 10, auto_unbox = TRUE, na = "null")
