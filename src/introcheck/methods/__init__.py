"""What paradigms share."""
