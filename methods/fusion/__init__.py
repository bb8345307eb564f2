"""Classifiers of several modalities, built from the parts of Viswanath et al. (2017)."""
