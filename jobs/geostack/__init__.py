"""Prevalence maps from point surveys, by geostatistical stacking."""
