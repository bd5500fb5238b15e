"""Subjects of one truth each, whose other parameters are drawn at random."""
