"""A kind whose jobs are quick, and fail on request."""
