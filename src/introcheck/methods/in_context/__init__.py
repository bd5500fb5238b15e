"""Labels that a model learns from examples in its prompt."""
