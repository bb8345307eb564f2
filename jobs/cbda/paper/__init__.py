"""The protocol of Marino et al. (2018)."""
