"""Patches, attributions and the logit lens."""
