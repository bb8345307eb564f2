"""Clinical prediction: which classifier is best on this cohort."""

VERSION = 2
