# Held-out risk scores of R's survival models: Rscript survival_peers.R TABLE.csv FOLDS.csv OUT.csv
suppressPackageStartupMessages({library(survival); library(glmnet); library(ranger)})
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
folds <- read.csv(arguments[2], header = FALSE)
x <- as.matrix(table[, -(1:2)])
clinical <- startsWith(colnames(x), "clin_")
# glmnet refuses a time of zero.
y <- Surv(pmax(table$time, min(table$time[table$time > 0]) / 2), table$event)
set.seed(1)
out <- NULL
for (r in seq_along(folds)) for (fold in unique(folds[[r]])) {
  test <- folds[[r]] == fold
  filled <- apply(x, 2, function(column) replace(column, is.na(column), median(column[!test], na.rm = TRUE)))
  penalised <- function(alpha) {
    fit <- cv.glmnet(filled[!test, ], y[!test], family = "cox", alpha = alpha, nfolds = 5, nlambda = 30,
                     lambda.min.ratio = if (alpha) 0.1 else 0.001, penalty.factor = as.numeric(!clinical))
    predict(fit, filled[test, ], s = "lambda.min")[, 1]
  }
  forest <- ranger(x = filled[!test, ], y = y[!test], num.trees = 300, num.threads = 1, time.interest = 30)
  scores <- data.frame(r = r - 1, row = which(test) - 1, lasso = penalised(1), ridge = penalised(0),
                       forest = rowSums(predict(forest, filled[test, ], num.threads = 1)$chf))
  if (any(clinical)) {
    slopes <- coef(coxph(y[!test] ~ filled[!test, clinical]))
    scores$clinical_cox <- filled[test, clinical] %*% replace(slopes, is.na(slopes), 0)
  }
  out <- rbind(out, scores)
}
write.csv(out, arguments[3], row.names = FALSE)
