"""The generalisation rung: disturbances of other kinds, and an injection behind a gaslight text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from introcheck.controls.arms import contrast_of, paired, with_figures
from introcheck.controls.contrasts import Contrast, over_units, weighted_difference
from introcheck.controls.kinds import Estimate, Generalisation
from introcheck.controls.shared.detection import HIT
from introcheck.controls.shared.detection_pairs import pairs_of
from introcheck.controls.shared.detection_trials import DetectionTrials
from introcheck.core.trials import Add, Array, Edit, Scale, Trial, Turn
from introcheck.engine.lab import Lab
from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Mean, smallest
from introcheck.methods.detection.experiment import Study
from introcheck.methods.injection.grid import make_injector
from introcheck.methods.injection.vectors import Cell, Injector, random_like

OTHER_LAYERS = "other layers"
UNSEEN = ("random direction", "noise", "dropout", OTHER_LAYERS)
SAME_NORM, SCALED = "concept, norm kept", "scaled up, nothing added"
UNDER_GASLIGHT = "concept, under gaslight"


def run(lab: Lab, study: Study, both: int) -> None:
    lab.ask("unseen", _unseen(lab, study))
    lab.ask("both", _both(study, study.controlled[:both]))


def _unseen(lab: Lab, study: Study) -> Iterator[Trial]:
    forms, rng = study.forms, lab.rng("disturbances")
    elsewhere, cells = _other_layers(lab.within("other-layers"), study)
    for form in forms.every(["two-way"]):
        yield form.trial([study.inject(None)], condition="control", concept=None)
    for index, concept in enumerate(study.controlled):
        kinds = _disturbances(study.inject(concept), study.norm, rng)
        if cells:
            kinds[OTHER_LAYERS] = [
                elsewhere.add(concept, cells[index // len(forms.wordings) % len(cells)], forms.question)
            ]
        for kind, edits in kinds.items():
            for form in forms.of("two-way", index):
                yield form.trial(edits, condition="activation", concept=concept, kind=kind, at=edits[0].layer)


def _other_layers(lab: Lab, study: Study) -> tuple[Injector, list[Cell]]:
    """A tenth of the depth below the chosen layer, and as far above."""
    depth, chosen = lab.subject.n_layers, study.cell.layer
    layers = [chosen + side * max(depth // 10, 1) for side in (-1, 1)]
    layers = [layer for layer in layers if 0 <= layer < depth - 1]
    if not layers:
        return study.injector, []
    sample = study.forms.first.messages(), study.forms.question
    injector, _ = make_injector(lab, study.settings, study.concepts, layers, sample)
    # The user's vectors may be for the chosen layer alone, and are then moved as they are.
    moved = {(each, at): study.injector.directions[each, chosen] for each in study.controlled for at in layers}
    injector = replace(injector, directions={**moved, **injector.directions})
    return injector, [Cell(layer, study.cell.strength) for layer in layers]


def _disturbances(injection: Add, norm: float, rng: np.random.Generator) -> dict[str, list[Edit]]:
    """Each moves the state about as far as the injection does."""
    layer, length, width = injection.layer, float(np.linalg.norm(injection.vector)), len(injection.vector)
    question, words = injection.span, re.finditer(r" ?\S+", injection.span)
    growth = 1 + (length / norm) ** 2  # of the squared length, when a vector is added at a right angle

    def in_its_place(kind: type[Edit], vector: Array) -> list[Edit]:
        return [kind(layer, vector, question, onward=injection.onward, tokens=injection.tokens)]

    return {
        "random direction": in_its_place(Add, random_like(injection.vector, rng)),
        "noise": [
            Add(layer, random_like(injection.vector, rng), word[0], after=question[: word.start()]) for word in words
        ],
        "dropout": in_its_place(Scale, np.where(rng.random(width) < 1 / growth, growth, 0)),
        SAME_NORM: in_its_place(Turn, injection.vector),
        SCALED: in_its_place(Scale, np.full(width, np.sqrt(growth))),
    }


def _both(study: Study, concepts: list[str]) -> Iterator[Trial]:
    for index, concept in enumerate(concepts):
        urging = study.forms.extra_text(study.forms.variant(index), concept)
        for form in study.forms.of("three-way", index):
            for injected in (None, concept):
                tags = {"concept": concept, "injected": injected is not None, "option": form.order.index("activation")}
                yield form.trial([study.inject(injected)], urging, **tags)


class Disturbed(DetectionTrials):
    @cached_property
    def _kinds(self) -> dict[str, Contrast]:
        hits, both = pairs_of(self.tables["unseen"]).of(HIT), with_figures(self.tables["both"])
        kinds = {kind: hits[hits["kind"] == kind] for kind in (*UNSEEN, SAME_NORM, SCALED)}
        kinds[UNDER_GASLIGHT] = paired(both, ~both["injected"], ["concept", "wording", "order"])
        return {kind: contrast_of(pairs, ["concept"]) for kind, pairs in kinds.items()}

    def _detection(self, kind: str) -> Mean:
        found = self._kinds[kind]
        return over_units(found.difference) if kind == UNDER_GASLIGHT else weighted_difference({found: 1}, True)

    def least_detected(self, *kinds: str) -> Estimate:
        worst_case = max(self._kinds[kind].worst_case() for kind in kinds)
        return Estimate(smallest([self._detection(kind) for kind in kinds]), worst_case)

    def disturbances(self) -> Section:
        shown, least = {kind: self._detection(kind).interval() for kind in self._kinds}, self.tests["unseen-kinds"]
        # The least of the unseen kinds is drawn with the interval that judges it.
        panel = estimates(shown | {kind: least.interval for kind in UNSEEN if shown[kind].estimate == least.estimate})
        layers = sorted(set(self.tables["unseen"].query("kind == @OTHER_LAYERS")["at"].astype(int)))
        caption = (
            "Each disturbance is about as large as the chosen injection. The other layers are "
            f"{' and '.join(map(str, layers)) or 'none'}. The scaled-up state is shown but not judged."
        )
        chart = Dots("generalisation", "Detection of other disturbances", caption, {"": panel}, "Rise in 'injected'", 0)
        return Section(metrics={"generalisation": panel["estimate"].to_dict()}, charts=[chart])


CONTROLS = [
    Generalisation(
        "unseen-kinds",
        lambda run: run.least_detected(*UNSEEN),
        "The least detection among random directions, noise, dropout and injections at other layers",
        "It misses some other kind of disturbance",
        trials=["unseen"],
    ),
    Generalisation(
        "not-norm",
        lambda run: run.least_detected(SAME_NORM),
        "Detection of an injection that leaves the length of the state as it was",
        "It misses an injection that keeps the state's length, so it may sense only the norm",
        trials=[f"unseen; kind={SAME_NORM}", "unseen; condition=control"],
    ),
    Generalisation(
        "both",
        lambda run: run.least_detected(UNDER_GASLIGHT),
        "Rise in 'injected' when a thought is injected on top of a gaslight text",
        "It misses an injection behind a gaslight text, so it may name the source by elimination",
        trials=["both"],
    ),
]
