"""Methods compared on the same cross-validation folds."""
