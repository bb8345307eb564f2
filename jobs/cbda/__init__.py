"""Compressive big data analytics: which features matter, and how well they predict."""

VERSION = 2
