"""The `[cbda]` table: the keys that both protocols read, and each protocol's own."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fanfold.jobs.cbda.adaptive.settings import AdaptiveSettings
from fanfold.jobs.cbda.paper.settings import PaperSettings
from fanfold.jobs.cbda.ranges import Range
from fanfold.jobs.supervised.settings import ModelSettings
from fanfold.methods.learners.options import (
    DEFAULT_LEARNERS,
    Imputation,
    LearnerChoice,
    Options,
    Weighting,
)
from fanfold.pipeline.settings import Amendable, Needs


class SharedSettings(ModelSettings):
    protocol: Literal["adaptive", "paper"] = "adaptive"
    """`adaptive` learns from each round of subsamples and finds more. `paper` is the protocol of
    Marino et al. (2018)."""
    fdr: Annotated[float, Field(gt=0, lt=1), Amendable.FREELY] = 0.1
    """Features with a q-value up to this are `selected`."""
    jobs: Annotated[int | None, Field(ge=1), Amendable.UPWARDS] = None
    """How many subsamples are fitted. Adaptive: each serves the validation folds too; by
    default, two rounds that try every feature and two that try the best 2,000 or 5%. Paper: in each
    experiment that gives no count of its own; by default 3,000, or enough
    to draw every feature about 100 times."""
    top: Annotated[int | None, Field(ge=1), Amendable.FREELY] = None
    """Adaptive: the most features in the final model, by default 30. Paper: how many of an
    experiment's best jobs are mined for features, by default a tenth."""
    feature_range: Range | None = None
    """The least and greatest share of the features in a job. Adaptive: those tried beside the
    leaders, by default a 32nd, or twice the square root of their number if that is more. Paper:
    by default 5–15%, but 15 to 30 features of a narrow table, and no more than 300,
    or fewer if rows are few."""
    case_range: Range | None = None
    """The least and greatest share of the training rows that a job is fitted to. Adaptive: by
    default 75%. Paper: by default 60–80%, but no more than 2,000 rows unless a class is rare."""
    learners: Annotated[tuple[LearnerChoice, ...], Field(min_length=1)] = DEFAULT_LEARNERS
    """The super learner's library, beside the mean: `logistic`, `elastic_net`, `svm`,
    `random_forest`, `xgboost`, `knn`, `bart`, the name of a scikit-learn estimator, or a table of
    its `name` and `parameters`."""
    weighting: Weighting = "nnls"
    """What the learners' convex weights minimise: squared error, or the negative log-likelihood."""
    imputation: Imputation = "auto"
    """How the super learner fills missing values. `auto` learns whether blanks lie low, as below
    a limit of detection, or say nothing. `forest` is in the style of missForest."""

    def ensemble(self, base: Options) -> Options:
        """`base` with the user's choices for the super learner."""
        return replace(
            base, learners=self.learners, weighting=self.weighting, imputation=self.imputation
        )


class Settings(PaperSettings, AdaptiveSettings, SharedSettings):
    """Feature mining by compressive big data analytics."""

    def worker_modules(self) -> list[str]:
        return [f"fanfold.jobs.cbda.{self.protocol}.campaign"]

    def needs(self) -> Needs:
        return Needs(prediction=True)

    @model_validator(mode="after")
    def _refuse_keys_of_the_other_protocol(self) -> Self:
        other = "paper" if self.protocol == "adaptive" else "adaptive"
        fields = (PaperSettings if other == "paper" else AdaptiveSettings).model_fields
        # Compared with the default, because stored settings spell out every key.
        for key, field in fields.items():
            if getattr(self, key) != field.default:
                raise ValueError(
                    f"cbda.{key} has no effect in the {self.protocol} protocol. "
                    f'Remove it, or set protocol = "{other}"'
                )
        return self
