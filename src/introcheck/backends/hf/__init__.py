"""Everything that touches torch. Import its modules only where a model is needed."""
