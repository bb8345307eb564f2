"""What was found in a real table: the advice first, then the pairs, then the simulation."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from fanfold.jobs.dirac import charts, maps
from fanfold.jobs.dirac.advice import FALSE_ALARMS, advice_table, partner_table
from fanfold.jobs.dirac.analyses import FusionAnalysis
from fanfold.jobs.dirac.choices import FOLDS, REPEATS, ChoiceInputs
from fanfold.jobs.dirac.fits import SimulationFit, nearest_fit, predicting_fits
from fanfold.jobs.dirac.pair_results import PairResults
from fanfold.jobs.dirac.recommendation import recommended, save
from fanfold.jobs.dirac.settings import Settings
from fanfold.jobs.dirac.sizes import Size
from fanfold.methods.score_fusion.fusion_choice import MOST_SYSTEMS
from fanfold.phrases import some_of, with_interval
from fanfold.pipeline.findings import Findings, Listing, Plot, Section
from fanfold.pipeline.stage import Results

MOST_LISTED = 18


def data_findings(
    choosing: ChoiceInputs,
    chosen: Results,
    pairs: PairResults,
    fits: Sequence[SimulationFit],
    usual: Size,
    simulation: Findings,
    settings: Settings,
) -> Findings:
    predicting = predicting_fits(fits, "rank")
    advice = advice_table(choosing, chosen)
    partners = partner_table(choosing, advice, predicting)
    # Each analysis's rows begin with its single system.
    numbered = advice.assign(analysis=(advice["strategy"] == "single").cumsum() - 1)
    fusions = numbered[numbered["strategy"].isin(["pair 1", "stepwise"])]
    ordered = fusions.sort_values(["helps", "gain_low"], ascending=False, kind="stable")
    number = int(ordered["analysis"].iloc[0])
    lead, own = choosing.analyses[number], advice[numbered["analysis"] == number]
    applied = int(
        ordered[ordered["target"] == (settings.apply_to or lead.target)]["analysis"].iloc[0]
    )
    applied_advice = advice[numbered["analysis"] == applied]
    strategy = "pair 1" if settings.apply == "pair" else settings.apply
    fusion = save(choosing, chosen, applied, strategy or recommended(applied_advice))
    [row] = applied_advice[applied_advice["strategy"] == fusion["strategy"]].to_dict("records")
    fusion["held_out_auroc"] = row["held_out_auroc"]
    own_partners = partners.groupby(["target", "quantiles"], sort=False, dropna=False).ngroup()
    return Findings(
        answer=_answer(lead, own, fusions),
        sections=[
            _advice_section(choosing, lead, own, ordered),
            Section(
                "New subjects",
                [
                    f"Given a table with their scores, fanfold predict adds fused_score: the mean "
                    f"rank of {row['systems']} among the subjects of this study, from 0 to 1. It "
                    f"is for {fusion['analysis']}, and is higher in cases. It is no probability. "
                    "fanfold evaluate scores it in another cohort."
                ],
            ),
            _partner_section(lead, partners[own_partners == number]),
            _pairs_section(choosing, pairs, nearest_fit(predicting, *usual)),
            *simulation.sections,
        ],
        methods=f"{simulation.methods} {_methods(choosing.analyses)}",
        tables={
            "advice": advice,
            "partners": partners,
            "pairs": pairs.table,
            "pair_accuracy": pairs.accuracy,
            **simulation.tables,
        },
        summary={
            "fusion_helps": bool(advice["helps"].any()),
            "analyses": len(choosing.analyses),
            "analyses_helped": fusions.loc[fusions["helps"], "analysis"].nunique(),
            "applied": {"analysis": fusion["analysis"], "scores": row["systems"]},
            "pairs": len(pairs.table),
            "calls": {fusion: card.figures() for fusion, card in pairs.scorecards.items()},
            **simulation.summary,
        },
        preview=_listed(own)[["Choice", "Held-out AUROC", "Gain", "Helps", "Scores"]],
        model={**simulation.model, "fusion": fusion},
    )


def _answer(lead: FusionAnalysis, own: pd.DataFrame, fusions: pd.DataFrame) -> str:
    rows = {row["strategy"]: row for row in own.to_dict("records")}
    single, pair, stepwise = rows["single"], rows["pair 1"], rows["stepwise"]
    analyses = fusions["analysis"].nunique()
    helped = fusions.loc[fusions["helps"], "analysis"].nunique()
    if not helped:
        scope = f"for {lead}" if analyses == 1 else f"in any of the {analyses} analyses"
        verdict = f"No fusion was shown to beat the best single score {scope}."
        if not single["beats_chance"]:
            chance = f"{verdict} Nor was any single score shown to beat chance."
            return chance if analyses == 1 else verdict
        that = "That" if analyses == 1 else f"For {lead} that"
        return (
            f"{verdict} {that} is {single['systems']}, with a held-out AUROC of {_auroc(single)}. "
            f"The best pair changes it by {_gain(pair)}."
        )
    best = pair if pair["helps"] else stepwise
    opening = (
        f"Fusion helps for {lead}."
        if analyses == 1
        else f"Fusion helps in {helped} of {analyses} analyses, most clearly for {lead}."
    )
    answer = (
        f"{opening} Averaging the ranks of {best['systems']} has a held-out AUROC of "
        f"{_auroc(best)}, against {_auroc(single)} for the best single score, {single['systems']}: "
        f"a gain of {_gain(best)}."
    )
    if best is pair and stepwise["helps"] and stepwise["count"] > 2:
        answer += f" Stepwise fusion of {stepwise['count']} scores has {_auroc(stepwise)}."
    if analyses > 1:
        answer += " As the clearest of several, this gain may be overstated."
    return answer


def _auroc(row: dict) -> str:
    return f"{row['held_out_auroc']:.3f}"


def _gain(row: dict) -> str:
    return with_interval(row["gain"], row["gain_low"], row["gain_high"], label="95% interval ")


def _advice_section(
    choosing: ChoiceInputs, lead: FusionAnalysis, own: pd.DataFrame, ordered: pd.DataFrame
) -> Section:
    fusions = own.iloc[1:]
    labels = [
        f"stepwise, {row['count']} scores" if row["strategy"] == "stepwise" else row["systems"]
        for row in fusions.to_dict("records")
    ]
    parts: list[str | Plot | Listing] = [
        Plot(
            "advice",
            f"The best fusions for {lead}, with 95% intervals.",
            partial(charts.draw_gains, advice=fusions, labels=labels),
            (7.0, 1.4 + 0.3 * len(labels)),
        ),
        "The scores named are those chosen on all rows, where the apparent AUROC flatters them. "
        "The held-out AUROC is that of making the same choice afresh in each training fold. "
        "Stability is the share of the named scores that the folds chose too: where it is low, "
        "other scores may do as well.",
        Listing(f"The choices for {lead}, with {_classes(lead)}.", _listed(own)),
    ]
    if lead.quantiles and lead.quantiles > 2:
        parts.append(
            "The middle of the target's range is left out, and extremes are easier to tell apart: "
            "these AUROCs compare scores, and overstate how well one would screen everyone."
        )
    if len(choosing.analyses) > 1:
        shown = ordered.drop_duplicates("analysis").head(MOST_LISTED)
        rows = _listed(shown).drop(columns=["Choice", "Apparent AUROC", "Stability"])
        rows.insert(0, "Analysis", [str(choosing.analyses[each]) for each in shown["analysis"]])
        caption = "Each analysis's most promising fusion. All are in tables/advice.csv."
        parts.append(Listing(caption, rows))
    return Section("Advice", parts)


def _classes(analysis: FusionAnalysis) -> str:
    return f"{analysis.size.cases:,} cases and {analysis.size.controls:,} controls"


def _listed(advice: pd.DataFrame) -> pd.DataFrame:
    verdicts = advice["helps"].map({True: "yes", False: "not shown"})
    fused = advice["strategy"] != "single"
    return pd.DataFrame(
        {
            "Choice": advice["strategy"],
            "Scores": advice["systems"],
            "Held-out AUROC": advice["held_out_auroc"],
            "Gain": advice["gain"].map("{:+z.3f}".format).where(fused, ""),
            "Helps": verdicts.where(fused, ""),
            "Stability": advice["stability"],
            "Apparent AUROC": advice["apparent_auroc"],
        }
    )


def _partner_section(lead: FusionAnalysis, partners: pd.DataFrame) -> Section:
    caption = (
        f"The AUROC at which a new score would improve on {partners['system'].iloc[0]} for {lead}. "
        "Where a line is absent, not even an equally good partner reaches that chance."
    )
    draw = partial(charts.draw_partner, partners=partners)
    return Section("What a partner would need", [Plot("partner", caption, draw, (7.0, 3.2))])


def _pairs_section(choosing: ChoiceInputs, pairs: PairResults, fit: SimulationFit) -> Section:
    features = choosing.scores.study.features
    unordered = [feature.name for feature in features if len(feature.levels) > 2]
    notes = []
    if unordered:
        names = some_of(unordered, MOST_LISTED)
        notes.append(
            f"Columns of more than two categories have no order, and were not used: {names}."
        )
    if unscored := pairs.table["rank_auroc"].isna().sum():
        notes.append(f"{unscored:,} pairs have too few rows in common to be scored.")
    if not pairs.scorecards:
        return Section("Every pair", notes)
    accuracy = pairs.accuracy
    rows = pd.DataFrame(
        {
            "Fusion": accuracy["fusion"],
            "% that gained": 100 * accuracy["gain_rate"],
            "Model, % right": 100 - 100 * accuracy["wrong_model"],
            "LOWESS, % right": 100 - 100 * accuracy["wrong_lowess"],
            "Commoner result, % right": 100 - 100 * accuracy["wrong_commoner"],
        }
    )
    gain_maps = {
        f"{fusion.title()} fusion": pairs.gain_maps[fusion] for fusion in ("score", "rank")
    }
    return Section(
        "Every pair",
        [
            f"{accuracy['scored'].iloc[0]:,} pairs were fused, and each result was predicted from "
            "simulated rank fusions and the scores' ties. These gains are within this sample, "
            "and some are luck: use the advice above to decide what to fuse.",
            *notes,
            Listing(
                "Calls of gain or loss on the real pairs, by fanfold's model, by the paper's "
                "LOWESS boundaries, and by always calling the commoner result.",
                rows,
            ),
            Plot(
                "pairs_foretold",
                "Predictions against results. On the right, a curve below the diagonal means that "
                "the probabilities promise too much for this table.",
                partial(charts.draw_predictions, pairs=pairs.table, scorecards=pairs.scorecards),
            ),
            Plot(
                "pairs",
                "The real fusions by within-class correlation, with the boundaries of simulated "
                f"rank fusions at {fit.design.size} (the paper's Figure 6). {maps.HOW_TO_READ} "
                + maps.HISTOGRAMS,
                partial(maps.draw_by_correlation, maps=gain_maps, boundaries=fit.boundaries),
                (8.4, 10.2),
            ),
        ],
    )


def _methods(analyses: Sequence[FusionAnalysis]) -> str:
    cuts = (
        "Each target was cut into its top and bottom quantile, with tied values kept together. "
        if analyses[0].quantiles
        else ""
    )
    return (
        f"{cuts}Pairs of columns were oriented to AUROCs of at least 0.5 and fused on the rows "
        f"that had both. Advice came from {REPEATS} repeats of stratified {FOLDS}-fold "
        "cross-validation that kept groups whole. The rank scales, the directions, the best single "
        f"score, the best pairs and a forward selection of up to {MOST_SYSTEMS} equally weighted "
        "scores were all found in the training folds, and a missing value took the middle rank. A "
        "fusion was said to help if its held-out AUROC exceeded both 0.5 and the single score's by "
        "the corrected resampled t-test (Nadeau and Bengio 2003), with a Bonferroni correction "
        f"that holds the family-wise error rate at about {FALSE_ALARMS:.0%} or less."
    )
