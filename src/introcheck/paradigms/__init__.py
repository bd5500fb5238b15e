"""The experiments, one package each. `base` says what a paradigm is, and `registry` finds one."""
