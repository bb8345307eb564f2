"""Folds, measures of performance, their intervals, and tests of differences."""
