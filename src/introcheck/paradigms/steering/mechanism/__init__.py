"""The mechanism rung: the state without its report, and the report without the state."""
