# Writes survival.json: Rscript survival.R. Times are rounded, so that many are tied and some are 0.
suppressPackageStartupMessages({library(survival); library(riskRegression); library(prodlim); library(jsonlite)})
set.seed(1)
n <- 150
d <- data.frame(x1 = round(rnorm(n), 1), x2 = rbinom(n, 1, 0.4), site = rep(0:2, 50))
ends <- cbind(rexp(n, 0.06), rexp(n, 0.1 * exp(0.8 * d$x1 - 0.5 * d$x2)), rexp(n, 0.05 * exp(0.5 * d$x2)))
d$time <- round(apply(ends, 1, min))
d$status <- apply(ends, 1, which.min) - 1
d$event <- as.integer(d$status == 1)
horizons <- c(3, 8)
risks <- cbind(plogis(d$x1 - 1), plogis(d$x1))
scored <- function(formula, ...) {
  s <- Score(list(risks), formula, data = d, times = horizons, null.model = FALSE, se.fit = FALSE, ...)
  list(auroc = s$AUC$score$AUC, brier = s$Brier$score$Brier)
}
cox <- coxph(Surv(time, event) ~ x1 + x2, d, ties = "breslow")
causes <- CSC(Hist(time, status) ~ x1 + x2, d, ties = "breslow")
write_json(list(
  data = as.list(d), horizons = horizons,
  harrell = concordance(Surv(time, event) ~ x1, d, reverse = TRUE)$concordance,
  harrell_by_site = concordance(Surv(time, event) ~ x1 + strata(site), d, reverse = TRUE)$concordance,
  uno = concordance(Surv(time, event) ~ x1, d, reverse = TRUE, timewt = "n/G2", ymax = 8)$concordance,
  single = scored(Hist(time, event) ~ 1), competing = scored(Hist(time, status) ~ 1, cause = 1),
  kaplan_meier = summary(survfit(Surv(time, event) ~ 1, d), times = horizons)$surv,
  incidence = summary(survfit(Surv(time, factor(status)) ~ 1, d), times = horizons)$pstate[, 2],
  cox = unname(coef(cox)), martingale = unname(residuals(cox)),
  cox_by_site = unname(coef(coxph(Surv(time, event) ~ x1 + x2 + strata(site), d, ties = "breslow"))),
  cox_risks = unname(1 - t(summary(survfit(cox, d[1:5, ], ctype = 2), times = horizons)$surv)),
  cause_slopes = unname(sapply(causes$models, coef)),
  cause_risks = predictRisk(causes, d[1:5, ], horizons, cause = 1)
), "survival.json", digits = NA, auto_unbox = TRUE)
