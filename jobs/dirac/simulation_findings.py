"""What the simulation found: its tables, its model, and the paper's Figures 2 to 5."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from fanfold.jobs.dirac import charts, maps
from fanfold.jobs.dirac.charts import FAMILY_NAMES
from fanfold.jobs.dirac.fits import (
    SimulationFit,
    accuracy_table,
    band_table,
    boundary_table,
    calibration_table,
    nearest_fit,
    predicting_fits,
    training_count,
)
from fanfold.jobs.dirac.simulation import BATCH
from fanfold.jobs.dirac.sizes import Size
from fanfold.methods.score_fusion.fusion_boundary import BINS, NEAR_ZERO
from fanfold.pipeline.findings import Findings, Listing, Plot, Section

PAPER_FIGURES = {"score": 2, "rank": 4}


def simulation_findings(fits: Sequence[SimulationFit], jobs: int, usual: Size) -> Findings:
    """The size nearest to `usual` leads the report, and is the default of `predict`."""
    predicting = predicting_fits(fits, "rank")
    lead = nearest_fit(predicting, *usual)
    accuracy = accuracy_table(fits)
    band = band_table(accuracy)
    sizes = [fit.design.size for fit in predicting]
    return Findings(
        answer=_answer(lead),
        sections=[
            _boundary_section(lead),
            _accuracy_section(fits, lead, accuracy),
            *(_map_section(fits, lead, fusion) for fusion in PAPER_FIGURES),
            *([_size_section(fits, accuracy, band)] if len(sizes) > 1 else []),
        ],
        methods=_methods(fits, sizes, jobs),
        tables={
            "boundaries": boundary_table(fits),
            "accuracy": accuracy,
            "calibration": calibration_table(fits),
            "band": band,
        },
        summary={
            "fusions": jobs * BATCH * len({fit.design for fit in fits}),
            "simulation": {**lead.labels, **lead.scorecard.figures()},
        },
        preview=_accuracy_rows(fits, accuracy).query("Fusion == 'rank'"),
        model={
            "format": 2,
            "sizes": [list(size) for size in sizes],
            "models": [fit.model.saved() for fit in predicting],
            "usual": sizes.index(lead.design.size),
        },
    )


def _answer(lead: SimulationFit) -> str:
    figures = lead.scorecard.figures()
    return (
        "Two AUROCs and their within-class correlation predicted whether averaging ranks beats the "
        f"better score in {1 - figures['wrong_model']:.1%} of {figures['scored']:,} fresh "
        f"simulated fusions ({FAMILY_NAMES[lead.design.family]} scores, {lead.design.size}). "
        f"The paper's LOWESS boundaries were right in {1 - figures['wrong_lowess']:.1%}."
    )


def _boundary_section(lead: SimulationFit) -> Section:
    caption = (
        f"Simulated rank fusions of {FAMILY_NAMES[lead.design.family]} scores, {lead.design.size}, "
        "by within-class correlation, with the LOWESS boundaries in black (the paper's Figure 5). "
        f"Blue fusions beat the better of their two scores. {maps.HOW_TO_READ}"
    )
    draw = partial(maps.draw_boundary_map, gain_map=lead.gain_map, boundaries=lead.boundaries)
    return Section(
        "Where simulated fusions gain",
        [
            Plot("boundaries", caption, draw, (7.0, 5.8)),
            "To apply this to scores of your own, give fanfold predict a table with the columns "
            "auroc_a, auroc_b and correlation.",
        ],
    )


def _accuracy_rows(fits: Sequence[SimulationFit], accuracy: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "Scores": accuracy["family"].map(FAMILY_NAMES),
            "Size": [str(fit.design.size) for fit in fits],
            "Fusion": accuracy["fusion"],
            "Model, % wrong": 100 * accuracy["wrong_model"],
            "LOWESS, % wrong": 100 * accuracy["wrong_lowess"],
            "Error of predicted AUROC": accuracy["auroc_rmse"],
        }
    )
    return rows.sort_values("Fusion", kind="stable")


def _accuracy_section(
    fits: Sequence[SimulationFit], lead: SimulationFit, accuracy: pd.DataFrame
) -> Section:
    scorecards = {fit.fusion: fit.scorecard for fit in fits if fit.design == lead.design}
    skewed = " EMG scores are exponentially modified Gaussian." * ("emg" in set(accuracy["family"]))
    return Section(
        "How well simulated gains are predicted",
        [
            Listing(
                "Calls of gain or loss on fusions that neither fit saw. The error is a root mean "
                f"square.{skewed}",
                _accuracy_rows(fits, accuracy),
            ),
            Plot(
                "calibration",
                f"The model's probabilities on those fusions, at {lead.design.size}.",
                lambda figure: charts.draw_calibration(figure.subplots(), scorecards),
                (4.5, 3.4),
            ),
        ],
    )


def _map_section(fits: Sequence[SimulationFit], lead: SimulationFit, fusion: str) -> Section:
    size, figure = lead.design.size, PAPER_FIGURES[fusion]
    gain_maps = {
        FAMILY_NAMES[fit.design.family]: fit.gain_map
        for fit in fits
        if fit.fusion == fusion and fit.design.size == size
    }
    correlation = "Spearman" if fusion == "rank" else "Pearson"
    return Section(
        f"Simulated {fusion} fusion",
        [
            Plot(
                f"{fusion}_fusion_uncorrelated",
                f"Scores with a within-class correlation from −0.1 to 0.1, at {size} (the paper's "
                f"Figure {figure}A–D). {maps.HOW_TO_READ}",
                partial(maps.draw_uncorrelated, maps=gain_maps),
                (8.0, 2.4),
            ),
            Plot(
                f"{fusion}_fusion_by_correlation",
                f"The same in each bin of {correlation} correlation (Figure {figure}E). "
                + maps.HISTOGRAMS,
                partial(maps.draw_by_correlation, maps=gain_maps),
                (1.2 + 3.6 * len(gain_maps), 10.2),
            ),
        ],
    )


def _size_section(
    fits: Sequence[SimulationFit], accuracy: pd.DataFrame, band: pd.DataFrame
) -> Section:
    gain_maps = {
        f"{fit.fusion}, {fit.design.size.controls} + {fit.design.size.cases}": fit.gain_map
        for fusion in PAPER_FIGURES
        for fit in sorted(predicting_fits(fits, fusion), key=lambda fit: fit.design.size)
    }
    columns = min(len(gain_maps) // 2, 6)
    parts: list[Plot | Listing] = [
        Plot(
            "sizes",
            f"Uncorrelated {FAMILY_NAMES[fits[0].design.family]} scores, by type of fusion and "
            f"number of controls + cases (the paper's Figure 3). {maps.HOW_TO_READ}",
            partial(maps.draw_by_size, maps=gain_maps, columns=columns),
            (1.2 + 1.15 * columns, 0.2 + 1.35 * -(-len(gain_maps) // columns)),
        )
    ]
    if len(band):
        caption = (
            "The uncertain band: how far the weaker AUROC must rise to take the chance of a gain "
            "from 10% to 90%. The lines are power laws."
        )
        parts.append(Plot("band", caption, partial(charts.draw_band, accuracy=accuracy, band=band)))
    return Section("The effect of sample size", parts)


def _methods(fits: Sequence[SimulationFit], sizes: Sequence[Size], jobs: int) -> str:
    spelled = {"gaussian": "Gaussian", "emg": "exponentially modified Gaussian"}
    families = " and ".join(dict.fromkeys(spelled[fit.design.family] for fit in fits))
    return (
        f"Following Sniatynski et al. (2022), we simulated {families} scoring systems, scaled each "
        "from 0 to 1, and averaged the scores and the ranks of pairs joined by a Gaussian copula "
        "with a correlation uniform from −1 to 1. Systems were drawn in panels of five, and all "
        f"ten pairs of a panel were fused. There were {jobs * BATCH:,} fusions for each family "
        f"at each size ({'; '.join(map(str, sizes))}). Ties earned half credit. The first "
        f"{training_count(jobs):,} fusions were used to fit LOWESS curves, in {BINS} bins of "
        f"within-class correlation, through the fusions that changed the AUROC by at most "
        f"{NEAR_ZERO}, and to fit polynomial models of the fused AUROC and of the probability of a "
        "gain. Both were scored on the remaining fusions."
    )
