# Writes external.json, for three made-up equations on public cohorts: Rscript external.R DATA_FOLDER
source("external_scores.R")
read <- function(name) read.csv(file.path(commandArgs(TRUE), paste0(name, ".csv.gz")), check.names = FALSE)
gbsg <- read("gbsg")
risk <- 1 - exp(-0.5 * exp(0.4 * log(pmin(gbsg$clin_nodes, 20)) - 0.113 * log(pmax(gbsg$clin_pgr, 0.5))))
sweden <- subset(read("csf_bader"), site == "Sweden")
tau <- sweden[["P10636-2;P10636-6"]]
labour <- subset(read("onset_of_labor"), cohort == "validation")
jsonlite::write_json(lapply(list(
  gbsg = data.frame(observed = gbsg$event, time = gbsg$time, risk = risk, risk_at_1825 = risk),
  csf_bader = data.frame(observed = as.integer(sweden$AD == "AD"),
                         probability = plogis(ifelse(is.na(tau), 13, 1.5 * log(tau)) + 0.01 * sweden$age - 15)),
  onset_of_labor = data.frame(observed = labour$y, prediction = 100 * labour$cytof_Granulocytes_CREB_unstim - 60)
), function(d) as.list(scores(d))), "external.json", auto_unbox = TRUE, digits = 10)
