"""The learners' names and the super learner's options. Settings import this, so it stays light."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, JsonValue

if TYPE_CHECKING:
    from fanfold.methods.common.rows import Rows

Imputation = Literal["auto", "median", "minimum", "forest"]
Weighting = Literal["nnls", "log_likelihood"]

DEFAULT_LEARNERS = ("logistic", "elastic_net", "svm", "random_forest", "xgboost")
BUILT_IN = ("mean", *DEFAULT_LEARNERS, "linear", "knn", "bart")


class NamedEstimator(BaseModel):
    """A scikit-learn classifier or regressor, as a config names it."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    name: str
    """Its class, such as `ExtraTreesClassifier` or `sklearn.ensemble.ExtraTreesClassifier`."""
    parameters: dict[str, JsonValue] = {}
    """Its constructor's keywords."""

    def build(self) -> Any:
        """The unfitted estimator. The name is looked up in scikit-learn, never imported."""
        if self.name in BUILT_IN:
            raise ValueError(
                f'"{self.name}" tunes itself and takes no parameters. Give its name alone, or name '
                "a scikit-learn estimator in its place."
            )
        known = _scikit_learn_estimators()
        module, _, name = self.name.rpartition(".")
        if name not in known or module.partition(".")[0] not in ("", "sklearn"):
            nearest = get_close_matches(name, [*BUILT_IN, *known], 1)
            raise ValueError(
                f'"{self.name}" is not a learner. '
                + (f'Did you mean "{nearest[0]}"? ' if nearest else "")
                + f"Name one of {', '.join(BUILT_IN)}, or a scikit-learn classifier or regressor."
            )
        try:
            estimator = known[name](**self.parameters)
            estimator._validate_params()
        except (TypeError, ValueError) as error:
            raise ValueError(f'Correct the parameters of "{self.name}": {error}') from None
        return estimator


@cache
def _scikit_learn_estimators() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(type_filter=["classifier", "regressor"]))


def is_built_in(choice: Any) -> bool:
    return isinstance(choice, str) and choice in BUILT_IN


def as_estimator(choice: Any) -> Any:
    """A choice that is not built in, as a `NamedEstimator` or as the instance that it is."""
    if isinstance(choice, str):
        return NamedEstimator(name=choice)
    return NamedEstimator(**choice) if isinstance(choice, dict) else choice


def _checked(choice: str | NamedEstimator) -> str | NamedEstimator:
    if not is_built_in(choice):
        as_estimator(choice).build()
    elif choice == "bart" and not find_spec("stochtree"):
        raise ValueError('"bart" needs the stochtree package: pip install "fanfold[bart]".')
    return choice


def _name_or_table(choice: Any) -> str | NamedEstimator:
    """Picks the side of the union first, so that a faulty table is not also told to be a name."""
    return choice if isinstance(choice, str) else NamedEstimator.model_validate(choice)


LearnerChoice = Annotated[
    str | NamedEstimator, BeforeValidator(_name_or_table), AfterValidator(_checked)
]


def check_learners(learners: Sequence[Any], rows: "Rows") -> None:
    """Raises ValueError for a learner that does not exist or does not suit the outcome."""
    wanted, reason = "regressor", "The outcome is continuous"
    if rows.adjusted or rows.outcome.direct() is None:
        reason = "With covariates, a batch, counts or a time to event, learners fit residuals"
    elif rows.outcome.classes:
        wanted, reason = "classifier", "The outcome has classes"
    for choice in learners:
        if is_built_in(choice):
            _checked(choice)
            continue
        estimator = as_estimator(choice)
        if isinstance(estimator, NamedEstimator):
            estimator = estimator.build()
        tagged = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not tagged or estimator.__sklearn_tags__().estimator_type != wanted:
            raise ValueError(
                f"{reason}, but the learner "
                f'"{_label(choice)}" is not a {wanted}. Replace it with one that is.'
            )


def _label(choice: Any) -> str:
    estimator = as_estimator(choice)
    if isinstance(estimator, NamedEstimator):
        return estimator.name.rpartition(".")[2]
    return type(estimator).__name__


@dataclass(frozen=True)
class Options:
    learners: Sequence[Any] = DEFAULT_LEARNERS
    """Each a `LearnerChoice`, or an unfitted scikit-learn estimator."""
    folds: int = 5
    refit: bool = True
    """Predict from a last fit on every row. Otherwise from the mean of the folds' fits."""
    trees: int = 200
    """In the random forest."""
    rounds: int = 100
    """Of boosting. The learning rate falls as they rise."""
    weighting: Weighting = "nnls"
    imputation: Imputation = "auto"
    balance: bool = False
    """Top up the smaller classes by SMOTE."""

    def __post_init__(self) -> None:
        for name, least in (("folds", 2), ("trees", 1), ("rounds", 1)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < least:
                raise ValueError(f"{name} is {value!r}. Set it to a whole number from {least} up.")
        for name, choices in (("weighting", Weighting), ("imputation", Imputation)):
            if getattr(self, name) not in get_args(choices):
                raise ValueError(f"Set {name} to one of: {', '.join(get_args(choices))}.")

    @property
    def library(self) -> tuple[Any, ...]:
        """The learners, after the mean, which no ensemble goes without."""
        return ("mean", *(choice for choice in self.learners if choice != "mean"))

    @property
    def names(self) -> tuple[str, ...]:
        """A distinct name for each learner of the library."""
        seen: Counter[str] = Counter()
        names = []
        for label in map(_label, self.library):
            seen[label] += 1
            names.append(label if seen[label] == 1 else f"{label}_{seen[label]}")
        return tuple(names)


QUICK = Options(folds=3, trees=40, rounds=20)
"""For campaigns that fit thousands of ensembles."""
