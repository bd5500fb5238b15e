"""The kinds of table that `check` can judge. The roles present decide the kind."""

from . import confidence, detection, hints, labels, values

KINDS = {module.KIND.name: module.KIND for module in (detection, labels, values, confidence, hints)}
