"""The model that is fitted to a selection's panel, in each split and at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.cbda.adaptive.selection import Selection
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cross_validation import SplitFit
from fanfold.jobs.supervised.panels import Panels
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.stack import Stack
from fanfold.methods.learners.super_learner import fit_super_learner
from fanfold.pipeline.stage import Output

PANEL_MODEL = "panel"
MOST_ROWS = 20_000
# With none, all predictions in a fold would tie.
_LEAST_TRUST = 0.1


@dataclass(frozen=True)
class Panel:
    """All that is needed of a selection to fit its model."""

    ranked: Ints
    features: Ints
    certainty: float
    """The mean probability that they matter."""
    any_signal: float
    options: Options

    @classmethod
    def of(cls, selection: Selection, settings: Settings, panels: Panels) -> "Panel":
        assert settings.top
        ranked = selection.ranked(panels.longest)
        features = panels.choose(ranked, selection.panel(settings.top))
        certainty = float(selection.probabilities[features].mean())
        # Without a refit every learner is kept, so the weights can still be changed.
        options = settings.ensemble(Options(refit=False, trees=50))
        return cls(ranked, features, certainty, selection.any_signal, options)

    def fit(self, rows: Rows, generator: np.random.Generator) -> Stack:
        sample = rows.thinned(MOST_ROWS, generator).only(self.features)
        stack = fit_super_learner(sample, generator, self.options)
        return replace(stack, weights=self._tempered(stack))

    def _tempered(self, stack: Stack) -> Floats:
        """Weights that allow for the panel having been chosen on the rows that set them.

        Those rows flatter whichever learner trusts a lucky panel most. So the weights move towards
        equal ones as far as the panel is in doubt, and towards the model with no features if there
        may be no signal.
        """
        working = np.array([not member.failure for member in stack.members])
        working[0] = not working[1:].any()
        weights = self.certainty * stack.weights + (1 - self.certainty) * working / working.sum()
        trust = max(self.any_signal, _LEAST_TRUST)
        return trust * weights + (1 - trust) * (np.arange(len(weights)) == 0)


@dataclass(frozen=True)
class PanelProcedure:
    chosen: Sequence[Panel]
    """For each split, on its training rows."""
    panels: Panels

    @property
    def names(self) -> tuple[str, ...]:
        return (PANEL_MODEL,)

    @property
    def details(self) -> Mapping[str, Output]:
        return {}

    def recommended(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> Floats:
        panel = self.chosen[split]
        return panel.fit(training, generator).predict(held_out.only(panel.features).inputs)

    def all_methods(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> SplitFit:
        panel = self.chosen[split]
        blend = panel.fit(training, generator)
        predictions = {PANEL_MODEL: blend.predict(held_out.only(panel.features).inputs)}
        linear = self.panels.fit(training, generator, (panel.ranked, panel.features))
        return SplitFit(predictions, {}, blend, linear)


def model_seconds(rows: int) -> float:
    return 0.2 + 5e-4 * min(rows, MOST_ROWS)
