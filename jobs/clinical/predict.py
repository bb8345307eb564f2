"""`predict` applies the saved model."""

from fanfold.jobs.supervised.predict import columns, predict

__all__ = ["columns", "predict"]
