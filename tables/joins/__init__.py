"""Staging files, and stacking, joining and reshaping them into one table."""
