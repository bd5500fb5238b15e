"""Several models over several seeds: a plan, its register, its runs, and their pooled results."""
