# Residual tests, variance inflation, influence and robust errors, from lm and its usual companions.
# Run from the project's root: Rscript tests/reference/diagnostics.R
suppressMessages({
  library(lmtest); library(strucchange); library(nortest); library(car); library(sandwich)
  library(jsonlite)
})

read <- function(name) read.csv(file.path("datasets/csv", paste0(name, ".csv")))
us_change <- read("us_change")
stocks <- read("eu_stock_markets")
beer <- read("aus_production")
beer$t <- seq_len(nrow(beer))
beer$quarter <- factor((beer$t - 1) %% 4)
pair <- function(test) unname(c(test$statistic, test$p.value))

describe <- function(formula, data) {
  fit <- lm(formula, data)
  e <- residuals(fit)
  n <- length(e)
  has_intercept <- attr(terms(fit), "intercept") == 1
  errors <- function(v) unname(sqrt(diag(v)))
  rows <- unique(round(seq(1, n, length.out = 12)))
  inflation <- if (length(labels(terms(fit))) > 1) suppressMessages(suppressWarnings(vif(fit)))
  list(
    tests = list(
      ljung_box = pair(Box.test(e, 4, "Ljung-Box")),
      breusch_godfrey = pair(bgtest(fit)),
      breusch_pagan = if (has_intercept) pair(bptest(fit)),
      reset = pair(resettest(fit, power = 2:3)),
      anderson_darling = pair(ad.test(e)),
      shapiro_wilk = pair(shapiro.test(e)),
      chow = pair(sctest(formula, data = data, type = "Chow", point = floor(n / 2)))
    ),
    breusch_godfrey_3 = pair(bgtest(fit, order = 3)),
    box_pierce = pair(Box.test(e, 6, fitdf = 2)),
    acf = c(acf(e, 6, plot = FALSE)$acf)[-1],
    pacf = c(pacf(e, 6, plot = FALSE)$acf),
    vif = I(unname(if (is.matrix(inflation)) inflation[, 1] else c(inflation, numeric()))),
    rows = rows - 1,
    leverage = unname(hatvalues(fit)[rows]),
    studentised_resid = unname(rstudent(fit)[rows]),
    cooks_distance = unname(cooks.distance(fit)[rows]),
    errors = c(
      sapply(paste0("HC", 0:3), function(type) errors(vcovHC(fit, type)), simplify = FALSE),
      list(HAC = errors(NeweyWest(fit, floor(4 * (n / 100)^(2 / 9)), prewhite = FALSE)))
    ),
    hac_9 = errors(NeweyWest(fit, 9, prewhite = FALSE))
  )
}

# Weights are precisions, so most tests are those of the model with its rows scaled.
weighted <- function() {
  data <- transform(us_change, w = 1 / (1 + Income^2))
  fit <- lm(Consumption ~ Income + Savings, data, weights = w)
  root <- sqrt(data$w)
  e <- residuals(fit) * root
  x <- model.matrix(fit) * root
  y <- data$Consumption * root
  f <- fitted(fit)
  larger <- anova(fit, lm(Consumption ~ Income + Savings + I(f^2) + I(f^3), data, weights = w))
  share <- summary(lm(e^2 ~ Income + Savings, data))$r.squared
  list(
    statistics = list(
      breusch_godfrey = unname(bgtest(y ~ 0 + x)$statistic),
      breusch_pagan = length(e) * share,
      reset = larger$F[2],
      shapiro_wilk = unname(shapiro.test(e)$statistic),
      chow = unname(sctest(y ~ 0 + x, type = "Chow", point = 99)$statistic)
    ),
    vif = unname(vif(fit)),
    cooks_distance = unname(cooks.distance(fit)[1:5]),
    studentised_resid = unname(rstudent(fit)[1:5]),
    HC3 = unname(sqrt(diag(vcovHC(fit, "HC3")))),
    HAC = unname(sqrt(diag(NeweyWest(fit, 4, prewhite = FALSE))))
  )
}

gapped <- function() {
  data <- us_change
  data$Consumption[c(5, 6, 40, 90:110)] <- NA
  e <- residuals(lm(Consumption ~ Income, data, na.action = na.exclude))
  list(
    ljung_box = pair(Box.test(e, 8, "Ljung-Box")),
    acf = c(acf(e, 8, plot = FALSE, na.action = na.pass)$acf)[-1]
  )
}

sizes <- c(3:13, 25, 60, 198)
normality <- lapply(c("Consumption", "Production", "Unemployment"), function(column) {
  lapply(sizes, function(n) {
    x <- us_change[[column]][seq_len(n)]
    list(column = column, n = n, shapiro_wilk = pair(shapiro.test(x)),
         anderson_darling = if (n > 7) pair(ad.test(x)))
  })
})

write_json(list(
  models = list(
    stocks = describe(DAX ~ SMI + CAC + FTSE, stocks),
    no_intercept = describe(DAX ~ 0 + CAC + FTSE, stocks),
    consumption = describe(Consumption ~ Income + Production + Unemployment + Savings, us_change),
    short = describe(Consumption ~ Income, us_change[1:21, ]),
    beer = describe(Beer ~ t + quarter, beer),
    curved = describe(log(Beer) ~ poly(Gas, 2) + quarter + Cement, beer)
  ),
  weighted = weighted(),
  gapped = gapped(),
  normality = unlist(normality, recursive = FALSE)
), "tests/reference/diagnostics.json", digits = I(12), auto_unbox = TRUE, null = "null")
