"""Tiny transformers whose weights were set by hand."""
