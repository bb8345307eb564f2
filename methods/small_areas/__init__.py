"""Rates and prevalences over places and years, from sparse counts."""
