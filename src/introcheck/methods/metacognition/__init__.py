"""Confidence judged against correctness, for `confidence` and `check`."""
