"""Linear models that can be printed, and the panels of features that they are fitted to."""
