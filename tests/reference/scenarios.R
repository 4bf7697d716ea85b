# Expected values for scenario planning and ill-conditioned fits.
# Run from the repository's root: Rscript tests/reference/scenarios.R
us <- read.csv("datasets/csv/us_change.csv")
fit <- lm(Consumption ~ Income + Savings + Unemployment, us)
up <- c(1, 1, 0.5, 0)
down <- c(1, -1, -0.5, 0)

# The 95% interval of x'b plus the sum of some independent errors.
interval <- function(x, errors) {
  se <- sqrt(drop(x %*% vcov(fit) %*% x) + errors * sigma(fit)^2)
  sum(x * coef(fit)) + c(0, -1, 1) * qt(0.975, fit$df.residual) * se
}
income_for <- function(prob) {
  lower <- function(income) {
    p <- predict(fit, data.frame(Income = income, Savings = 0, Unemployment = 0), se.fit = TRUE)
    p$fit - qt(prob, p$df) * sqrt(p$se.fit^2 + p$residual.scale^2) - 1
  }
  uniroot(lower, c(0, 3), tol = 1e-13)$root
}
rows <- data.frame(Income = c(1, -1), Savings = c(0.5, -0.5), Unemployment = 0)

weights <- 1 + seq_len(nrow(us)) %% 3
weighted <- lm(Consumption ~ Income, us, weights = weights)

# Longley's data in the units of NIST's certified problem.
longley_data <- with(longley, data.frame(
  y = round(Employed * 1000), x1 = GNP.deflator, x2 = round(GNP * 1000),
  x3 = round(Unemployed * 10), x4 = round(Armed.Forces * 10), x5 = round(Population * 1000),
  x6 = Year
))
quintic <- data.frame(x = 0:20)
quintic$y <- with(quintic, 1 + x + x^2 + x^3 + x^4 + x^5)
set.seed(1)
large <- data.frame(x = 1:60, y = 1e9 + 0.5 * (1:60) + round(rnorm(60) * 1024) / 1024)
conditioned <- function(formula, data) {
  # As hexadecimal text, which keeps every bit.
  list(data = data, coef = sprintf("%a", coef(lm(formula, data))))
}

jsonlite::write_json(list(
  prediction = unname(predict(fit, rows, interval = "prediction")),
  confidence = unname(predict(fit, rows, interval = "confidence")),
  difference = interval(up - down, 0),
  total = interval(4 * up, 4),
  total_difference = interval(4 * (up - down), 0),
  income = c(income_for(0.5), income_for(0.8)),
  weighted = unname(predict(weighted, data.frame(Income = c(1, 1)), interval = "prediction", weights = c(1, 4))),
  longley = conditioned(y ~ ., longley_data),
  quintic = conditioned(y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5), quintic),
  large = conditioned(y ~ x, large)
), "tests/reference/scenarios.json", digits = I(17))
