"""Distributions fitted by their moments, and ensembles of them."""
