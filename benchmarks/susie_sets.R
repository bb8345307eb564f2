# Prints susieR's 95% credible sets, one on each line. Arguments: a file of doubles, and its rows.
# The file holds the outcome, then one feature after another.
arguments <- commandArgs(trailingOnly = TRUE)
cells <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
for (set in susieR::susie(cells[, -1], cells[, 1])$sets$cs) cat(set - 1, "\n")
