"""DIRAC: which scoring systems are worth fusing."""

VERSION = 2
