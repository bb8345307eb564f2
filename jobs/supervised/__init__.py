"""What every kind that predicts an outcome reports in the same way."""
