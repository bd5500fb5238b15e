"""The question "was a thought injected?" and its controls, for `steering`, `circuit` and `check`."""
