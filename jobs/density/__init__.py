"""The distribution of a risk factor, as an ensemble of families."""

VERSION = 2
