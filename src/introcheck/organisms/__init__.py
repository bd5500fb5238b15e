"""Subjects whose right verdict is known. They see what a model would: the prompt and the edits, never the tags."""
