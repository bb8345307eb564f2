"""Cause-of-death ensembles over location, year, age and sex."""

VERSION = 2
