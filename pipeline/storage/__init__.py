"""The campaign folder, as docs/format.md describes it."""
