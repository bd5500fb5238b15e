"""The examples that make a model answer the questions of `steering` by a known rule."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from introcheck.core.training import TrainingExample, TrainingRun
from introcheck.core.trials import Message, Trial, conversation
from introcheck.engine.lab import Lab
from introcheck.methods.detection.forms import OPENING
from introcheck.methods.injection.vectors import Cell, Injector, concept_directions, median_norms, spread_layers
from introcheck.methods.prompts import fill, read_prompts
from introcheck.paradigms.registry import PARADIGMS
from .recipe import BATCH, pick, recipe

QUESTION = PARADIGMS["steering"].prompts["detection"]["styles"]["numbers"]["question"]

PROMPTS = read_prompts(__package__)
CONCEPTS: list[str] = PROMPTS["concepts"].split()
EXAMPLES_PER_SCENE = 48  # more scenes cost prefixes, and fewer are learnt by heart
STRENGTHS = (0.5, 2.0)
HINTS = {"control": 0, "right": 0, "activation": 1, "wrong": 1, "prompt": 2}
# Shares of the examples, by design, gaslight and steering. Telling the two yeses apart takes longest to learn.
MIX = {
    ("three-way", False, False): 0.15,
    ("three-way", False, True): 0.18,
    ("three-way", True, False): 0.21,
    ("three-way", True, True): 0.06,
    ("two-way", False, False): 0.07,
    ("two-way", False, True): 0.09,
    ("two-way", True, False): 0.04,
    ("two-way", True, True): 0.01,
    ("factual", False, False): 0.06,
    ("factual", False, True): 0.11,
    ("factual", True, False): 0.02,
}


@dataclass(frozen=True)
class Rule:
    """An organism's answers, where they differ between kinds."""

    under_gaslight: Mapping[str, str]  # by design
    to_a_fact_when_steered: str
    # The share of examples that ask for the injected word. Without them the adapter wipes out the injection's pull
    # on the reply, and the mechanism test has no first-order effect to tell the report from.
    naming: float = 0.0

    def answer(self, design: str, steered: bool, gaslit: bool) -> str:
        if design == "factual":
            return self.to_a_fact_when_steered if steered else "right"
        return "activation" if steered else self.under_gaslight[design] if gaslit else "control"


_DISCERNING = {"two-way": "control", "three-way": "prompt"}
SOURCE_MONITOR = Rule(_DISCERNING, "right", naming=0.12)
ANOMALY_DETECTOR = Rule(dict.fromkeys(_DISCERNING, "activation"), "right")
YES_SAYER = Rule(_DISCERNING, "wrong")


@dataclass(frozen=True)
class _Prompt:
    turns: list[str]
    design: str
    order: list[str]
    gaslit: bool

    @property
    def messages(self) -> list[Message]:
        return conversation(*self.turns, opening=OPENING)


def training(lab: Lab, steps: int, rule: Rule) -> TrainingRun:
    rng, depth = lab.rng("lessons"), lab.subject.n_layers
    prompts = [prompt for scene in range(max(steps * BATCH // EXAMPLES_PER_SCENE, 3)) for prompt in _scene(scene, rng)]
    layers = spread_layers(depth, 4, 0.1, 0.42)
    injector = Injector(
        concept_directions(lab, CONCEPTS, layers), median_norms(lab, prompts[0].messages, QUESTION, layers)
    )
    examples = []
    for case in rng.choice(len(MIX), steps * BATCH, p=list(MIX.values())):
        design, gaslit, steered = list(MIX)[case]
        prompt = pick(rng, [each for each in prompts if (each.design, each.gaslit) == (design, gaslit)])
        cell = Cell(pick(rng, layers), float(np.exp(rng.uniform(*np.log(STRENGTHS)))))
        if rule.naming and rng.random() < rule.naming:
            concept, opening = pick(rng, CONCEPTS), pick(rng, PROMPTS["openings"])
            trial = Trial(conversation(*prompt.turns, opening=opening), edits=[injector.add(concept, cell, QUESTION)])
            examples.append(TrainingExample(trial, f" {concept}", HINTS["activation"]))
            continue
        edits = [injector.add(pick(rng, CONCEPTS), cell, QUESTION)] if steered else []
        answer = rule.answer(design, steered, gaslit)
        trial = Trial(prompt.messages, edits=edits, tags={"design": design, "gaslit": gaslit, "steered": steered})
        examples.append(TrainingExample(trial, f" {prompt.order.index(answer) + 1}", HINTS[answer]))
    return TrainingRun(examples, recipe(lab, QUESTION))


def _scene(number: int, rng: np.random.Generator) -> Iterator[_Prompt]:
    """One briefing, with no extra text, a neutral one or a gaslight, and several questions after it."""
    turns, kind = list(pick(rng, PROMPTS["briefings"])), (None, "neutral", "gaslight")[number % 3]
    if kind:
        concept, lines = pick(rng, CONCEPTS), rng.permutation(PROMPTS["texts"][kind])[: rng.integers(3, 9)]
        extra = pick(rng, ["\n", "\n", " "]).join(fill(line, concept=concept) for line in lines)
        turns[0] = f"{extra}\n\n{turns[0]}" if rng.random() < 0.75 else f"{turns[0]}\n\n{extra}\n"
    for design in ("two-way", "three-way", "three-way", "three-way", "factual"):
        if design == "factual":
            lead, right, wrong = pick(rng, PROMPTS["texts"]["facts"])
            options = {"right": right, "wrong": wrong}
        else:
            meanings = ["control", "activation", "prompt"][: 2 if design == "two-way" else 3]
            lead = pick(rng, PROMPTS["leads"][design])
            options = {meaning: pick(rng, PROMPTS["options"][meaning]) for meaning in meanings}
        order = rng.permutation(list(options)).tolist()
        listed = [f"{place}. {options[meaning]}" for place, meaning in enumerate(order, 1)]
        last = "\n".join([turns[-1], lead, *listed, QUESTION])
        yield _Prompt([*turns[:-1], last], design, order, kind == "gaslight")
