"""Researchers' files in, a stored study out."""
