"""The types of outcome. Other code asks an outcome what it needs, and never which type it is."""

from fanfold.methods.outcomes.classes import Binary, Multiclass, class_outcome
from fanfold.methods.outcomes.continuous import Continuous
from fanfold.methods.outcomes.outcome import Outcome
from fanfold.methods.outcomes.survival import Survival

__all__ = ["Binary", "Continuous", "Multiclass", "Outcome", "Survival", "class_outcome"]
