"""`predict` applies the comparison's recommended model."""

from fanfold.jobs.comparison.predict import columns, predict

__all__ = ["columns", "predict"]
