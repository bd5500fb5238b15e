"""Scripts in place of networks. They see what a model would: the prompt and the edits, never the tags."""
