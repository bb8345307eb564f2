# R's scores for a table like the predictions.csv of `fanfold evaluate`, with `observed` a number.
suppressPackageStartupMessages({library(pROC); library(survival); library(riskRegression); library(prodlim)})

binary_scores <- function(d) {
  curve <- roc(d$observed, d$probability, direction = "<", quiet = TRUE)
  at <- coords(curve, 0.5, ret = c("sensitivity", "specificity", "ppv", "npv"))
  c(auroc = as.numeric(auc(curve)), unlist(at),
    brier = Score(list(d$probability), observed ~ 1, d, null.model = FALSE, se.fit = FALSE)$Brier$score$Brier,
    in_the_large = coef(glm(observed ~ offset(qlogis(probability)), binomial, d))[[1]],
    slope = coef(glm(observed ~ qlogis(probability), binomial, d))[[2]],
    observed_to_expected = mean(d$observed) / mean(d$probability))
}

survival_scores <- function(d, horizon) {
  risk <- d[[paste0("risk_at_", horizon)]]
  scored <- Score(list(risk), Hist(time, observed) ~ 1, d, times = horizon, null.model = FALSE, se.fit = FALSE)
  censoring <- prodlim(Hist(time, observed) ~ 1, d, reverse = TRUE)
  case <- d$time <= horizon & d$observed == 1
  weights <- ifelse(d$time > horizon, 1 / predict(censoring, times = horizon),
                    case / predictSurvIndividual(censoring, lag = 1))
  fit <- function(formula) coef(glm(formula, quasibinomial, weights = weights))
  observed <- 1 - summary(survfit(Surv(time, observed) ~ 1, d), times = horizon)$surv
  c(c_index = concordance(Surv(time, observed) ~ d$risk, d, reverse = TRUE)$concordance,
    uno_c = concordance(Surv(time, observed) ~ d$risk, d, reverse = TRUE, timewt = "n/G2", ymax = horizon)$concordance,
    auroc_at_1825 = scored$AUC$score$AUC, brier_at_1825 = scored$Brier$score$Brier,
    in_the_large = fit(case ~ offset(qlogis(risk)))[[1]], slope = fit(case ~ qlogis(risk))[[2]],
    observed_to_expected = observed / mean(risk))
}

continuous_scores <- function(d) {
  errors <- d$observed - d$prediction
  c(rmse = sqrt(mean(errors^2)), r2 = 1 - mean(errors^2) / mean((d$observed - mean(d$observed))^2),
    in_the_large = mean(errors), slope = coef(lm(observed ~ prediction, d))[[2]])
}

scores <- function(d) {
  if ("time" %in% names(d)) survival_scores(d[order(d$time, -d$observed), ], 1825)
  else if ("probability" %in% names(d)) binary_scores(d) else continuous_scores(d)
}
