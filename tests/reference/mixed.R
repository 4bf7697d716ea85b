# Expected values for tests/hierarchical/test_mixed_lme4.py. Run from the project's root.
suppressPackageStartupMessages({
  library(lme4)
  library(jsonlite)
})

set.seed(11)
n <- 240
made <- data.frame(
  a = sprintf("a%02d", sample(20, n, TRUE, prob = 1:20)), b = sprintf("b%d", sample(7, n, TRUE)),
  x = round(rnorm(n), 3), u = round(runif(n), 3), year = sample(1990:2020, n, TRUE),
  w = round(rexp(n) + 0.2, 2)
)
made$a[1] <- "alone"
made$within <- paste0(made$a, "_", sample(2, n, TRUE))
effect <- function(group, sd) rnorm(length(unique(group)), 0, sd)[as.integer(factor(group))]
made$y <- with(made, round(
  3 + 2 * x - u + 0.05 * (year - 2000) + effect(a, 2) + effect(a, 0.8) * x + effect(a, 1.5) * u +
    effect(b, 1) + effect(b, 0.7) * x + effect(within, 0.8) + rnorm(n), 3
))
noise <- rnorm(n)
made$flat <- round(1 + made$x + noise - 0.7 * ave(noise, made$b), 3)
made$x[c(5, 50)] <- NA
sets <- list(dietox = read.csv("datasets/csv/dietox.csv"), made = made)

case <- function(data, formula, reml = TRUE, weights = NULL) {
  frame <- sets[[data]]
  frame$.w <- if (is.null(weights)) 1 else frame[[weights]]
  # An optimiser can stop on a bound short of the optimum, so the best of three is kept.
  tight <- list(
    bobyqa = list(rhoend = 1e-10), nloptwrap = list(xtol_abs = 1e-10, ftol_abs = 1e-12),
    Nelder_Mead = list(FtolAbs = 1e-12, XtolRel = 1e-10, maxfun = 1e5)
  )
  fits <- lapply(names(tight), function(name) {
    control <- lmerControl(name, optCtrl = tight[[name]], check.conv.singular = "ignore")
    lmer(as.formula(formula), frame, REML = reml, weights = .w, control = control)
  })
  fit <- fits[[which.max(sapply(fits, logLik))]]
  parts <- as.data.frame(VarCorr(fit))
  parts$grp <- sub("\\.[0-9]+$", "", parts$grp)
  effects <- as.data.frame(ranef(fit))
  effects <- effects[as.integer(factor(as.character(effects$grp))) %% 5 == 1, ]
  list(
    data = data, formula = formula, reml = reml, weights = weights,
    estimate = I(unname(fixef(fit))), std_error = I(unname(sqrt(diag(as.matrix(vcov(fit)))))),
    variances = parts[is.na(parts$var2), c("grp", "var1", "vcov")],
    correlations = I(parts$sdcor[!is.na(parts$var2)]),
    effects = effects[c("grpvar", "grp", "term", "condval")],
    log_lik = as.numeric(logLik(fit)), aic = AIC(fit), n = nobs(fit),
    fitted = unname(head(fitted(fit), 4)), singular = isSingular(fit)
  )
}

cases <- list(
  case("dietox", "Weight ~ Time + (Time | Pig)"),
  case("dietox", "Weight ~ Time + (1 | Pig)"),
  case("dietox", "Weight ~ Time + (Time | Pig)", reml = FALSE),
  case("dietox", "Weight ~ Time * Cu + (1 | Pig) + (0 + Time | Pig)"),
  case("dietox", "Weight ~ Time + (1 | Litter) + (Time | Pig)"),
  case("dietox", "Weight ~ Time + Feed + (0 + Time | Pig)"),
  case("made", "y ~ x + u + year + (x + u | a)"),
  case("made", "y ~ x + (x | a) + (x | b)"),
  case("made", "y ~ x + (x | a) + (1 | b)", reml = FALSE),
  case("made", "y ~ x + (1 | a) + (1 | within) + (1 | b)"),
  case("made", "y ~ x + (x | a)", weights = "w"),
  case("made", "y ~ 0 + x + (1 | a)"),
  case("made", "y ~ 1 + (1 | b)"),
  case("made", "flat ~ x + (1 | b)")
)
write_json(
  list(made = as.list(made), cases = cases), "tests/reference/mixed.json",
  digits = 10, auto_unbox = TRUE, na = "null", null = "null", dataframe = "columns"
)
