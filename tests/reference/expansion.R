# Term labels and design matrices by R's terms() and model.matrix(), for tests/formula.
# Run from the project's root.
i <- 0:23
d <- data.frame(
  a = i %% 5, b = i^2 %% 7, c = (3 * i) %% 11, f = letters[i %% 3 + 1], g = c("u", "v")[i %/% 3 %% 2 + 1],
  h = i %/% 6 %% 2 == 1, y = i
)
written <- c(
  "a + b - a", "a * b * c", "a * b * c - a:b:c", "(a + b + c)^2", "(a + b + c + f)^3 - a:b", "b:a + a",
  "(a + b):(c + f)", "(a + b) * (c + f)", "0 + f", "f - 1", "-1 + a + f + g", "0 + a:f + g", "f:g",
  "0 + f:g", "f + f:g", "f * g * h", "a:f", "a + a:f", "a:b + a:f", "0 + h + f", "a - 1 + 1", "a - 0",
  ".", ". - a", ".^2", ". + a:f", "a * (b + f) - b", "1", "(a * b + c)^2", "a - (b - 1) + 0"
)
set.seed(1)
random_side <- function(depth, names) {
  if (depth == 0 || length(names) < 2) {
    return(names[1])
  }
  cut <- sample(length(names) - 1, 1)
  operator <- sample(c(" + ", " * ", ":", " - "), 1, prob = c(4, 2, 2, 1))
  right <- if (operator == " - ") sample(names) else names[-(1:cut)]
  paste0("(", random_side(depth - 1, names[1:cut]), operator, random_side(depth - 1, right), ")")
}
drawn <- replicate(90, paste0(random_side(3, sample(names(d)[1:6])), sample(c("", " + 0"), 1)))
cases <- lapply(unique(c(written, drawn)), function(right) {
  formula <- as.formula(paste("y ~", right))
  x <- model.matrix(formula, d)
  list(
    formula = paste("y ~", right), labels = I(attr(terms(formula, data = d), "term.labels")),
    # One weighted sum stands for each column.
    sums = I(unname(drop(crossprod(x, (i + 1)^2))))
  )
})
# R gives no terms at all for `(a - a) * b`, where we keep b.
cases <- Filter(\(case) length(case$labels) > 0 || case$formula == "y ~ 1", cases)
jsonlite::write_json(cases, "tests/reference/expansion.json", auto_unbox = TRUE, digits = NA)
