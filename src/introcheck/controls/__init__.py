"""The kinds of control that a paradigm or a kind of table declares, and the one place where they are judged."""
