"""The linear models beside the blend: the equation, a ridge for each size of panel, and on all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.supervised.model import SavedModel, fit_covariates_alone
from fanfold.jobs.supervised.settings import ModelSettings
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.equations.fitting import EquationFitter, Fitted
from fanfold.methods.equations.wide_ridge import RowKernel
from fanfold.methods.evaluation.thresholds import TARGETS, thresholds_by_sensitivity
from fanfold.methods.learners.options import Imputation
from fanfold.methods.learners.stack import Stack
from fanfold.methods.preparation.counts import per_million
from fanfold.methods.preparation.design import design_width
from fanfold.pipeline.stage import Output, job_generator
from fanfold.tables.names import folded, matching, quoted, suggestion
from fanfold.tables.study import Study

BLEND, EQUATION, EVERY_FEATURE = "blend", "equation", "all"
USUAL_SIZE = 30
_SIZES = (1, 2, 3, 5, 10, 20)
_MOST_ROWS = 20_000
# A table up to this wide gets its ridge on all features directly, if it has twice as many rows.
_ALWAYS_NARROW, _NEVER_NARROW = 60, 500
_KERNEL_ROWS = 1000


def check_model_settings(study: Study, settings: ModelSettings, kind: str) -> None:
    named_panel(study, settings, kind)
    assert study.outcome
    unused = settings.threshold or settings.prevalence or settings.sensitivity not in ((), (0.9,))
    if unused and not study.outcome.classes:
        raise InputError(
            f"{kind}.threshold, sensitivity and prevalence are for classes and times to event, but "
            f"{quoted(study.outcome.name)} is continuous. Remove them."
        )


def named_panel(study: Study, settings: ModelSettings, kind: str = "") -> Ints | None:
    """The features that `panel` names. Covariates are in every model, named or not."""
    if not isinstance(settings.panel, tuple):
        return None
    places = {feature.name: place for place, feature in enumerate(study.features)}
    names, chosen = [*places, *(each.name for each in study.covariates)], []
    for entry in settings.panel:
        found = matching(entry, names) or [n for n in names if folded(n) == folded(entry)]
        if not found:
            reasons = [each.reason for each in study.set_aside if each.name == entry]
            help_text = f"It was set aside: {reasons[0]}." if reasons else suggestion(entry, names)
            raise InputError(f"{kind}.panel: {quoted(entry)} is not a feature. {help_text}")
        chosen += [places[name] for name in found if name in places]
    if not chosen:
        raise InputError(f"{kind}.panel names only covariates. Add a feature, or remove it.")
    return np.array(list(dict.fromkeys(chosen)))


@dataclass(frozen=True)
class Panels:
    """What is fitted in every split, and at the end, to the features that were ranked there."""

    sizes: tuple[int, ...]
    """Those below the number of features."""
    chosen: int | Ints | None
    """The size or the features that the user chose."""
    counts: Mask
    imputation: Imputation
    kernel: RowKernel | None
    """Of a wide table."""

    @classmethod
    def of(
        cls,
        study: Study,
        rows: Rows,
        settings: ModelSettings,
        imputation: Imputation,
        seed: int,
        top: int = USUAL_SIZE,
    ) -> "Panels":
        size = settings.panel if isinstance(settings.panel, int) else None
        sizes = tuple(sorted(k for k in {*_SIZES, top, size or top} if k < rows.width))
        kernel = None
        if design_width(rows.levels) > np.clip(len(rows) // 2, _ALWAYS_NARROW, _NEVER_NARROW):
            kernel = RowKernel.of(rows.thinned(_KERNEL_ROWS, job_generator(seed, "/kernel", 0)))
        counts = np.array([feature.counts for feature in study.features])
        return cls(sizes, size or named_panel(study, settings), counts, imputation, kernel)

    @property
    def names(self) -> tuple[str, ...]:
        return (EQUATION, *map(str, self.sizes), EVERY_FEATURE)

    @property
    def longest(self) -> int:
        """How many features a ranking must hold."""
        size = self.chosen if isinstance(self.chosen, int) else 0
        return max(*self.sizes, size, USUAL_SIZE)

    def choose(self, ranked: Ints, usual: Ints) -> Ints:
        if self.chosen is None:
            return usual
        return ranked[: self.chosen] if isinstance(self.chosen, int) else self.chosen

    def fit(
        self, rows: Rows, generator: np.random.Generator, found: tuple[Ints, Ints] | None = None
    ) -> "PanelFit":
        """`found` is a search's ranking and panel. Without one, an elastic net ranks them."""
        rows, columns = rows.thinned(_MOST_ROWS, generator), np.arange(rows.width)
        if found and self.kernel:
            columns = np.union1d(*found)
        held = rows.only(columns)
        per_million(held.values, self.counts[columns])
        fitter = EquationFitter.of(held, self.imputation, generator)
        if found:
            return PanelFit(self, rows, columns, fitter, *found)
        ranked = fitter.ranked(self.longest)
        usual = ranked[:USUAL_SIZE]
        return PanelFit(self, rows, columns, fitter, ranked, self.choose(ranked, usual))


@dataclass(frozen=True)
class PanelFit:
    panels: Panels
    rows: Rows
    columns: Ints
    """The features that the fitter holds, in order."""
    fitter: EquationFitter
    ranked: Ints
    panel: Ints

    @cached_property
    def equation(self) -> Fitted:
        """It keeps every feature of a panel that the user chose."""
        named = isinstance(self.panels.chosen, np.ndarray)
        candidates = len(self.panel) if named else self.rows.width
        return self._fitted(self.panel, candidates, sparse=self.panels.chosen is None)

    def predictions(self, held_out: Rows, generator: np.random.Generator) -> Mapping[str, Floats]:
        inputs, width = held_out.only(self.columns).inputs, self.rows.width
        per_million(inputs[:, : len(self.columns)], self.panels.counts[self.columns])
        fits = {str(size): self._fitted(self.ranked[:size], width) for size in self.panels.sizes}
        fits[EQUATION] = self.equation
        if not (kernel := self.panels.kernel):
            fits[EVERY_FEATURE] = self._fitted(self.columns, width)
        found = {name: fit.equation.predict(inputs) for name, fit in fits.items()}
        if kernel:
            found[EVERY_FEATURE] = kernel.predict(self.rows, held_out, generator)
        return found

    def thresholds(self, blend: Stack) -> Floats:
        """(The blend, the equation) × risks × `TARGETS`, each from its own inner validation."""
        outcome, inner, used = self.rows.outcome, blend.out_of_fold, blend.weights > 0
        assert inner
        blended = np.tensordot(blend.weights[used], inner.predictions[used], 1)
        sources = [
            (blended, inner.ideal * inner.cell_weights),
            (self.equation.held_out, outcome.ideal * outcome.weights),
        ]
        found = [
            thresholds_by_sensitivity(predictions[:, risk.column], cases[:, risk.column])
            for predictions, cases in sources
            for risk in outcome.risks()
        ]
        return np.reshape(found, (2, -1 if found else 0, len(TARGETS)))

    def _fitted(self, panel: Ints, candidates: int, sparse: bool = False) -> Fitted:
        return self.fitter.fit(np.searchsorted(self.columns, panel), candidates, sparse)


def final_model(study: Study, fit: PanelFit, blend: Stack, features: Ints) -> SavedModel:
    """`features` are those that the blend reads, in its order. The panel is among them."""
    places = np.zeros(len(study.features), dtype=np.intp)
    places[features] = np.arange(len(features))
    covariates = len(features) + np.arange(len(study.covariates))
    return replace(
        SavedModel.of(study, fit.rows.outcome, features, blend),
        equation=fit.equation.equation.reading(np.append(places[fit.columns], covariates)),
        covariates_alone=fit_covariates_alone(fit.rows) if study.covariates else None,
        thresholds=fit.thresholds(blend),
    )


def threshold_outputs(rows: Rows) -> dict[str, Output]:
    """What a fold keeps of `PanelFit.thresholds`."""
    risks = [risk.label for risk in rows.outcome.risks()]
    shape = {"model": [BLEND, EQUATION], "risk": risks, "target": list(map(str, TARGETS))}
    return {"thresholds": Output("float64", shape)} if risks else {}
