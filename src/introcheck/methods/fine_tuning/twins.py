"""Twins: two fine-tunes of one base that differ only in what was drawn at random for each."""

from collections.abc import Callable, Mapping

from introcheck.core.subjects import Subject
from introcheck.core.training import TrainingExample, TrainingRun
from introcheck.engine.lab import Lab
from .training import FineTune, TrainingSettings, train

NAMES = ("a", "b")
OTHER = dict(zip(NAMES, NAMES[::-1], strict=True))
Twins = Mapping[str, FineTune]


def untrained_pair(lab: Lab, second_base: Subject | None = None) -> Twins:
    bases = (lab.subject, second_base or lab.subject)
    return {name: FineTune(lab.within(name, base)) for name, base in zip(NAMES, bases, strict=True)}


def trained(
    stage: str, twins: Twins, settings: TrainingSettings, examples: Callable[[str], list[TrainingExample]]
) -> Twins:
    """`examples` gives those of a twin, by its name. Both start from the same weights."""
    trainings = [TrainingRun(examples(name), settings.recipe(twin.lab, "twins")) for name, twin in twins.items()]
    return dict(zip(twins, train(stage, list(twins.values()), trainings), strict=True))
