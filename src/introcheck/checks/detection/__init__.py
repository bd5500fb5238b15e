"""Someone's trials of injection detection, judged by the tests of `steering`."""

from introcheck.checks.base import Kind
from .analysis import analyse
from .reading import CELL, prepare

TESTS = ("answers", "plain-sight", "detection", "three-way", "source", "gaslight", "damage", "bias")
METRICS = ("counts.*", *CELL, "best_of_sweep", "held_out", "cells")
KIND = Kind("detection", ("condition", "response"), ("concept", *CELL, "stratum"), prepare, analyse, TESTS, METRICS)
