"""Averaging two scoring systems, and predicting whether it helps."""
