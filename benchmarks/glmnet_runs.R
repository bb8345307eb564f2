# Reads a table, then runs cv.glmnet once for the model and five times to cross-validate it.
# Prints the CPU seconds of the reading and of the six runs. Arguments: the table, and the family.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
seconds <- function(work) sum(system.time(work)[1:2])
reading <- seconds(table <- data.table::fread(arguments[1], nThread = 1))
x <- as.matrix(table[, startsWith(names(table), "x"), with = FALSE])
y <- if (arguments[2] == "cox") cbind(time = table$time, status = table$outcome) else cbind(table$outcome)
set.seed(1)
folds <- sample(rep_len(1:5, nrow(x)))
cat(reading, seconds(for (fold in 0:5) {
  cv.glmnet(x[folds != fold, ], y[folds != fold, ], family = arguments[2])
}))
