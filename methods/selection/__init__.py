"""Judging which features matter, alone and together."""
