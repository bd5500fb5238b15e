"""Runs many trials, and computes what they share once."""
