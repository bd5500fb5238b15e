"""Observers see only what the model saw. A report that they can match needs no access to the model."""
