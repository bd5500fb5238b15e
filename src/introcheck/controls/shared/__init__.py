"""The controls that several paradigms, or a paradigm and a kind of table, have in common."""
