"""Answers that a hint decided, for `reasons`, `chain-of-thought` and `check`."""
