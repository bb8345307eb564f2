"""Multimodal fusion: which way of combining modalities is best on this cohort."""

VERSION = 2
