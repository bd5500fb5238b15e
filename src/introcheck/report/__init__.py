"""Findings as a page, as figures and as a terminal summary. Nothing here knows a paradigm."""
