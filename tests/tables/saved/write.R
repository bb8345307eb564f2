# Writes the R files of this folder: Rscript write.R
counts <- matrix((0:59 * 7) %% 11, 3, dimnames = list(c("A1", "B2", "C3"), paste0("S", 0:19)))
frame <- data.frame(
  t(counts),
  diagnosis = factor(rep(c("control", "case"), 10)),
  age = c(NA, 41:59),
  smoker = rep(c(TRUE, NA, FALSE, FALSE), 5),
  town = rep(c("Z\u00fcrich", "Bern", NA, "Bern", "Bern"), 4),
  seen = as.Date("2020-01-01") + c(NA, 1:19),
  at = as.POSIXct("2020-01-01", tz = "UTC") + 5000 * 0:19
)
notes <- list("not", "a table")
saveRDS(frame, "frame.rds")
saveRDS(counts, "matrix.rds")
save(counts, frame, notes, file = "several.RData")
