"""`predict` applies the saved model."""

from fanfold.jobs.supervised.predict import OPTIONS, predict_table

__all__ = ["OPTIONS", "predict_table"]
