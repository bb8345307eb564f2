"""Subsampling in rounds that learn from each other, with error control."""
