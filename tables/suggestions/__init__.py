"""Guesses for `fanfold init`, which writes them where the user can see them."""
