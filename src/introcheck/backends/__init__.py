"""Where a model runs. `registry` is the way in."""
