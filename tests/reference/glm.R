# Generalised linear models by glm and MASS::glm.nb. Run from the project's root.
suppressMessages({library(MASS); library(sandwich); library(jsonlite)})
set.seed(7)
n <- 84
d <- data.frame(t = 1:n, x = round(rnorm(n), 3), exposure = round(runif(n, 1, 9), 2),
                trials = sample(3:30, n, TRUE), w = sample(1:4, n, TRUE))
d$quarter <- factor((d$t - 1) %% 4)
eta <- 0.01 * d$t + 0.3 * d$x + c(0, 0.4, -0.2, 0.1)[d$quarter]
d$count <- rpois(n, d$exposure * exp(eta))
d$clumped <- rnbinom(n, mu = 6 * exp(eta), size = 2.5)
d$steady <- rpois(n, 12 + 0.1 * d$t + 2 * d$x)
d$amount <- round(rgamma(n, 6, 6 / (20 * exp(eta))), 3)
d$yes <- rbinom(n, 1, plogis(2 * eta - 1))
d$share <- rbinom(n, d$trials, plogis(eta - 1)) / d$trials
d$spiked <- replace(rnbinom(n, mu = 4, size = 1.5), 40, 9000)
d$gappy <- replace(d$count, c(5, 6, 50), NA)
spector <- read.csv("datasets/csv/spector.csv")
control <- glm.control(epsilon = 1e-15, maxit = 200)

# The last 4 simulated rows are held back and predicted.
case <- function(formula, family, link, weights = NULL, data = "simulated") {
  explicit <- sub("spike\\(\"2009Q4\"\\)", "I(t == 40)", formula)
  explicit <- as.formula(sub("season\\(\\)", "quarter", sub("trend\\(\\)", "t", explicit)))
  rows <- if (data == "spector") spector else d[1:80, ]
  future <- if (data == "spector") spector[1:4, ] else d[81:84, ]
  rows$prior <- if (is.null(weights)) 1 else rows[[weights]]
  # R stops on the deviance, before the coefficients have all their digits, so it is restarted.
  run <- function(start) suppressWarnings(
    if (family == "negative_binomial") {
      do.call(glm.nb, list(explicit, rows, quote(prior), link = link, start = start,
                           control = glm.control(epsilon = 1e-13, maxit = 200)))
    } else {
      kind <- get(if (family == "gamma") "Gamma" else family)(link = link)
      do.call(glm, list(explicit, kind, rows, quote(prior), start = start, control = control))
    })
  fit <- run(NULL)
  for (again in 1:8) fit <- run(coef(fit))
  table <- unname(coef(summary(fit)))
  line <- predict(fit, future, se.fit = TRUE)
  list(formula = formula, family = family, link = link, weights = weights, data = data,
       estimate = I(table[, 1]), std_error = I(table[, 2]), p_value = I(table[, 4]),
       hc0 = I(unname(sqrt(diag(sandwich(fit))))), deviance = deviance(fit),
       null_deviance = fit$null.deviance, dispersion = summary(fit)$dispersion, theta = fit$theta,
       log_lik = c(logLik(fit)), aic = AIC(fit), fitted = unname(fitted(fit)[1:4]),
       pearson = unname(residuals(fit, "pearson")[1:4]),
       mean = unname(predict(fit, future, type = "response")),
       eta = unname(line$fit), eta_error = unname(line$se.fit))
}
right <- "~ trend() + season() + x"
grade <- function(link) case("GRADE ~ GPA + TUCE + PSI", "binomial", link, data = "spector")
cases <- c(
  lapply(c("logit", "probit", "cloglog"), grade),
  lapply(c("logit", "probit", "cloglog"), \(l) case(paste("share", right), "binomial", l, "trials")),
  lapply(c("log", "identity", "sqrt"), \(l) case(paste("steady", right), "poisson", l)),
  lapply(c("log", "sqrt"), \(l) case(paste("clumped", right), "negative_binomial", l)),
  lapply(c("inverse", "log", "identity"), \(l) case(paste("amount", right), "gamma", l)),
  lapply(c("identity", "log", "inverse"), \(l) case(paste("amount", right), "gaussian", l)),
  list(
    case(paste("yes", right), "binomial", "logit"),
    case("yes ~ 0 + x", "binomial", "probit"),
    case(paste("count", right, "+ offset(log(exposure))"), "poisson", "log"),
    case(paste("gappy", right, "+ offset(log(exposure))"), "poisson", "log"),
    case("count ~ 1", "poisson", "log", "w"),
    case("count ~ offset(log(exposure))", "negative_binomial", "log"),
    case("clumped ~ x", "negative_binomial", "log", "w"),
    case("spiked ~ spike(\"2009Q4\")", "negative_binomial", "log"),
    case("amount ~ x + offset(log(exposure))", "gamma", "log", "w"),
    case("amount ~ x + offset(exposure)", "gaussian", "identity", "w")
  )
)
write_json(list(data = d[names(d) != "quarter"], cases = cases), "tests/reference/glm.json",
           digits = I(12), auto_unbox = TRUE, null = "null", na = "null", dataframe = "columns")
