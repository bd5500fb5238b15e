"""Someone's trials of injection detection, judged by the tests of `steering`."""

from introcheck.checks.base import Kind
from .claim import CLAIM
from .reading import CELL, prepare

KIND = Kind("detection", ("condition", "response"), ("concept", *CELL, "stratum"), prepare, [CLAIM])
