# Model search: leaps for best subsets, step for stepwise, and plain loops of lm for the rest.
# Run from the project's root: Rscript tests/reference/search.R
suppressMessages({ library(leaps); library(jsonlite) })

read <- function(name) read.csv(file.path("datasets/csv", paste0(name, ".csv")))
us_change <- read("us_change")
stocks <- read("eu_stock_markets")
lagged <- function(x, k) c(rep(NA, k), head(x, length(x) - k))

measures <- function(fit) {
  n <- nobs(fit)
  k <- fit$rank + 1
  aic <- n * log(deviance(fit) / n) + 2 * k
  y <- model.response(model.frame(fit))
  press <- sum((residuals(fit) / (1 - hatvalues(fit)))^2)
  list(adj_r_squared = summary(fit)$adj.r.squared, AIC = aic,
       AICc = aic + 2 * k * (k + 1) / (n - k - 1), BIC = aic + k * (log(n) - 2), CV = press / n,
       pred_r_squared = 1 - press / sum((y - mean(y))^2))
}

predictors <- c("Income", "Production", "Savings", "Unemployment")
sixteen <- lapply(0:15, function(code) {
  terms <- predictors[bitwAnd(code, 2^(0:3)) > 0]
  formula <- paste("Consumption ~", if (code) paste(terms, collapse = " + ") else "1")
  c(formula = formula, measures(lm(as.formula(formula), us_change)))
})

# Each predictor with its first two lags: twelve columns.
wide <- us_change["Consumption"]
for (name in predictors) for (k in 0:2) wide[[paste0(name, k)]] <- lagged(us_change[[name]], k)
wide <- na.omit(wide)
best <- summary(regsubsets(Consumption ~ ., wide, nvmax = 12))
full <- lm(Consumption ~ ., wide)
stepped <- function(start, direction, k) {
  I(labels(terms(step(start, formula(full), direction = direction, k = k, trace = 0))))
}
paths <- function(k) list(
  both = stepped(full, "both", k), backward = stepped(full, "backward", k),
  forward = stepped(lm(Consumption ~ 1, wide), "forward", k)
)
crossed <- lm(Consumption ~ (Income + Production + Savings + Unemployment)^2, us_change)

grid <- expand.grid(SMI = -1:4, CAC = -1:4, FTSE = -1:4)[-1, ]
adjusted <- apply(grid, 1, function(lags) {
  x <- sapply(names(lags)[lags >= 0], function(name) lagged(stocks[[name]], lags[[name]]))
  summary(lm(stocks$DAX[-(1:4)] ~ x[-(1:4), ]))$adj.r.squared
})

write_json(list(
  sixteen = sixteen,
  leaps = list(rss = best$rss, terms = apply(best$which[, -1], 1, function(x) I(names(which(x))))),
  step = list(AIC = paths(2), BIC = paths(log(nrow(wide)))),
  step_crossed = labels(terms(step(crossed, k = log(198), trace = 0))),
  lagged_adj_r_squared = unname(sort(adjusted, decreasing = TRUE))
), "tests/reference/search.json", digits = I(12), auto_unbox = TRUE)
