"""What every method builds on: array types, compiled kernels and the container of rows."""
