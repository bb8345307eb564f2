"""Averaging two scoring systems, and foretelling whether it helps."""
