"""What the paradigms that fine-tune share."""
