"""External validation: the saved model on a cohort that had no part in it."""
