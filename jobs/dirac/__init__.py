"""DIRAC: which scoring systems are worth fusing."""
