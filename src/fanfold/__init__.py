"""Resumable statistical campaigns for wide biomedical tables."""
