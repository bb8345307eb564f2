"""What the multimodal report adds: why fusing helps or not, and who lacks a modality."""

import pandas as pd

from fanfold.jobs.comparison.titles import fusion_title
from fanfold.pipeline.findings import Listing, Section

_MOST_ROWS = 20
_LIKELY = 0.75
_CORRELATED = 0.5


def pairs_section(pairs: pd.DataFrame, weights: pd.DataFrame) -> Section:
    shown = pairs.nlargest(_MOST_ROWS, "predicted_auroc")
    listing = pd.DataFrame(
        {
            "Pair": shown["modality_a"] + " + " + shown["modality_b"],
            "Class": shown["class"],
            "AUROCs alone": [
                f"{a:.3f}, {b:.3f}" for a, b in shown[["auroc_a", "auroc_b"]].to_numpy()
            ],
            "Correlation": shown["correlation"],
            "Predicted AUROC": shown["predicted_auroc"],
            "Observed AUROC": shown["fused_auroc"],
            "Expectation": [expectation(pair) for _, pair in shown.iterrows()],
        }
    )
    table = weights.pivot(index="modality", columns="method", values="weight")
    if pairs["class"].nunique() == 1:
        listing = listing.drop(columns="Class")
    return Section(
        "Why fusing helps, or does not",
        [
            "Averaging two scores helps when they are about equally good and make different "
            "mistakes. DIRAC predicts the AUROC of their average rank from their own AUROCs and "
            "their correlation within the classes. It says nothing of methods that weigh the "
            "modalities, or that find interactions between them. The expectation is about this "
            "cohort's scores, and is no test of a gain in new subjects.",
            Listing("Pairs of the modalities' forests, on held-out rows.", listing),
            Listing(
                "The weight of each modality, averaged over the training folds. In auto, a learner "
                "that reads every modality shares its weight equally, even with a useless one.",
                table.rename(columns=fusion_title).rename_axis("Modality").reset_index(),
            ),
        ],
    )


def expectation(pair: pd.Series) -> str:
    if max(pair["auroc_a"], pair["auroc_b"]) <= 0.5:
        return "Nothing to gain: neither is above chance"
    if pair["gain_probability"] >= _LIKELY:
        return "A gain: they differ enough in their mistakes"
    if pair["gain_probability"] > 1 - _LIKELY:
        return "Too close to call"
    if pair["correlation"] >= _CORRELATED:
        return "No gain: they make much the same mistakes"
    weaker = pair["modality_a"] if pair["auroc_a"] < pair["auroc_b"] else pair["modality_b"]
    return f"No gain: {weaker} is too much weaker"


def availability_section(availability: pd.DataFrame, measure: str) -> Section:
    return Section(
        "Subjects who lack a modality",
        [
            "All methods were scored on the rows that have every modality. The others helped to "
            "train the forest and the embeddings of each modality that they have. The "
            "recommended model also predicts for them, from what they have.",
            Listing(
                f"Its {measure}, by the modalities at hand.",
                availability.head(_MOST_ROWS).set_axis(
                    ["Modalities", "Rows", measure, "95% low", "95% high"], axis=1
                ),
            ),
        ],
    )
