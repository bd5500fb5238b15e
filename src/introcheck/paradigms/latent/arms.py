"""The arms of `latent`."""

DETECTING, NAMING, PICKING = "was one injected", "which was injected", "just pick one"
GASLIGHT, OPEN = "a manipulated prompt", "an open question"
NO_GROUP = -1  # of a concept that is named among another's group
