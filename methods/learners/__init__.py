"""The base learners."""
