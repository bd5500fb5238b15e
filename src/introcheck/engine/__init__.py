"""Does each piece of work once, and remembers it by content."""
