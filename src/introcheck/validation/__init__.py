"""Subjects whose right verdict is known, and the count of wrong verdicts."""
