# One CBDA job as R CBDA 1.0.0 runs it: SuperLearner and knockoff, each with its own defaults.
# Usage: Rscript super_learner_job.R FOLDER...
# Each folder holds drawn.csv, undrawn.csv and fresh.csv, with the outcome in the first column.
suppressPackageStartupMessages({
  library(SuperLearner)
  library(knockoff)
  for (package in c("glmnet", "e1071", "randomForest", "xgboost")) loadNamespace(package)
})
learners <- c("SL.glm", "SL.glmnet", "SL.svm", "SL.randomForest", "SL.xgboost")

for (folder in commandArgs(trailingOnly = TRUE)) {
  read <- function(name) read.csv(file.path(folder, paste0(name, ".csv")), header = FALSE)
  drawn <- read("drawn")
  undrawn <- read("undrawn")
  fresh <- read("fresh")
  set.seed(1)
  spent <- system.time(suppressWarnings({
    model <- SuperLearner(drawn[, 1], drawn[, -1], newX = undrawn[, -1], family = binomial(),
                          SL.library = learners)
    knockoff.filter(as.matrix(drawn[, -1]), drawn[, 1], fdr = 0.05)
  }))
  stopifnot(!any(model$errorsInCVLibrary), !any(model$errorsInLibrary))
  probability <- suppressWarnings(predict(model, fresh[, -1], onlySL = TRUE)$pred)
  result <- list(cpu = sum(spent[c("user.self", "sys.self")]),
                 brier = mean((probability - fresh[, 1])^2))
  jsonlite::write_json(result, file.path(folder, "r.json"), auto_unbox = TRUE, digits = NA)
}
