"""`evaluate` scores the saved model on another cohort."""

from fanfold.jobs.supervised.evaluate import OPTIONS, evaluate

__all__ = ["OPTIONS", "evaluate"]
