# Prints edgeR's q-value for each row of a table of counts, paired by patient, after TMM.
# Arguments: the counts, and the samples.
arguments <- commandArgs(trailingOnly = TRUE)
counts <- read.delim(arguments[1], row.names = 1, check.names = FALSE)
samples <- read.csv(arguments[2], row.names = 1)[colnames(counts), ]
design <- model.matrix(~ patient + tissue, samples)
genes <- edgeR::estimateDisp(edgeR::calcNormFactors(edgeR::DGEList(counts)), design)
for (test in list(edgeR::glmQLFTest(edgeR::glmQLFit(genes, design)), edgeR::glmLRT(edgeR::glmFit(genes, design)))) {
  cat(p.adjust(test$table$PValue, "BH"), "\n")
}
