# Rscript abcrf.R JOB TABLE.csv OBSERVED.csv CORES. Prints one figure.
# TABLE holds `model`, any parameters, and the statistics that OBSERVED names.
arguments <- commandArgs(TRUE)
job <- arguments[1]
table <- as.data.frame(readr::read_csv(arguments[2], show_col_types = FALSE, name_repair = make.names))
observed <- read.csv(arguments[3])
cores <- as.integer(arguments[4])
statistics <- table[names(observed)]
set.seed(1)

if (job == "choose") {
  data <- data.frame(model = factor(table$model), statistics)
  fit <- abcrf::abcrf(model ~ ., data, ntree = 500, paral = TRUE, ncores = cores)
  answer <- predict(fit, observed, data, ntree = 500, paral = TRUE, ncores = cores)
  cat(fit$prior.err)
} else if (job == "estimate") {
  for (name in setdiff(names(table), c("model", names(observed)))) {
    data <- data.frame(parameter = table[[name]], statistics)
    fit <- abcrf::regAbcrf(parameter ~ ., data, ntree = 500, paral = TRUE, ncores = cores)
    answer <- predict(fit, observed, data, quantiles = c(0.05, 0.95), paral = TRUE, ncores = cores)
  }
  cat(answer$expectation[1])
}
