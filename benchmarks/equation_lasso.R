# Held-out scores of a tuned lasso: Rscript equation_lasso.R TABLE.csv FOLDS.csv FAMILY OUT.csv
suppressPackageStartupMessages({library(survival); library(glmnet)})
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
folds <- read.csv(arguments[2], header = FALSE)
family <- arguments[3]
x <- as.matrix(table[, -(1:2)])
# glmnet refuses a time of zero.
y <- if (family == "cox") Surv(pmax(table$time, 1e-3), table$outcome) else table$outcome
set.seed(1)
out <- matrix(NA, nrow(x), length(folds))
for (r in seq_along(folds)) for (fold in unique(folds[[r]])) {
  test <- folds[[r]] == fold
  filled <- x
  for (j in which(colSums(is.na(x)) > 0)) filled[is.na(x[, j]), j] <- median(x[!test, j], na.rm = TRUE)
  filled[is.na(filled)] <- 0
  fit <- cv.glmnet(filled[!test, ], y[!test], family = family, nfolds = 5, nlambda = 30,
                   lambda.min.ratio = if (ncol(x) < nrow(x)) 0.002 else if (family == "cox") 0.15 else 0.03)
  out[test, r] <- predict(fit, filled[test, ], s = "lambda.min")[, 1]
}
write.table(out, arguments[4], sep = ",", row.names = FALSE, col.names = FALSE)
