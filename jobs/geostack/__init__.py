"""Prevalence maps from point surveys, by geostatistical stacking."""

VERSION = 2
