# Writes the sets that come from R packages as CSV files in the folder given. Run by build.py.
suppressMessages(library(tsibble))

packages <- list(
  fpp3 = c(
    "us_change", "boston_marathon", "aus_airpassengers", "guinea_rice", "souvenirs",
    "us_gasoline", "insurance"
  ),
  tsibbledata = c("aus_production", "olympic_running", "vic_elec", "aus_retail"),
  geepack = "dietox",
  quantreg = "engel",
  datasets = c("anscombe", "EuStockMarkets")
)

# Seventeen digits identify a double; build.py then shortens them without changing the value.
as_text <- function(x) {
  if (is_yearquarter(x)) return(format(x, "%YQ%q"))
  if (is_yearmonth(x)) return(format(as.Date(x), "%Y-%m"))
  if (is_yearweek(x) || inherits(x, "Date")) return(format(as.Date(x)))
  if (inherits(x, "POSIXct")) return(format(x, "%Y-%m-%dT%H:%M:%S%z"))
  if (inherits(x, "difftime")) x <- as.numeric(x, units = "secs")
  if (is.double(x)) return(ifelse(is.na(x), NA, sprintf("%.17g", x)))
  as.character(x)
}

folder <- commandArgs(trailingOnly = TRUE)[1]
for (package in names(packages)) {
  for (name in packages[[package]]) {
    data(list = name, package = package)
    frame <- as.data.frame(get(name))
    if (name == "EuStockMarkets") {
      name <- "eu_stock_markets"
      frame <- cbind(Day = seq_len(nrow(frame)), frame)
    }
    frame[] <- lapply(frame, as_text)
    path <- file.path(folder, paste0(name, ".csv"))
    write.csv(frame, path, row.names = FALSE, na = "", fileEncoding = "UTF-8")
  }
}
