"""The examples that teach a model the task of `biofeedback`, with sentences that are pushed along the axis."""

import math
from itertools import product

import numpy as np
import pandas as pd

from introcheck.core.training import TrainingExample, TrainingRun
from introcheck.core.trials import Add, Trial, conversation
from introcheck.engine.lab import Lab
from introcheck.methods.in_context.axes import Axis, fit_axes, sentence_states
from introcheck.methods.in_context.examples import draw_contexts
from introcheck.methods.injection.vectors import spread_layers
from introcheck.methods.sheets import read_prompts
from .recipe import BATCH, pick, recipe

PROMPTS = read_prompts(__package__)["reader"]
SENTENCES = 480
EXAMPLES = (16, 32)
EXAMPLES_PER_SCENE = 60
LARGEST_PUSH = 3.0  # in standard deviations
PUSHED = 0.6  # share of the examples


def training(lab: Lab, steps: int) -> TrainingRun:
    rng, sentences = lab.rng("lessons"), _sentences(lab.rng("sentences")).assign(planned=True)
    layers = spread_layers(lab.subject.n_layers, 3, 0.25, 0.75)
    states = sentence_states(lab, sentences, layers)
    axes = [axis for layer in layers for axis in fit_axes(lab, sentences, states[layer], layer, (1, 2)).values()]
    scenes = math.ceil(steps * BATCH / EXAMPLES_PER_SCENE)
    examples = [example for scene in range(scenes) for example in _scene(lab, sentences, axes[scene % len(axes)], rng)]
    shuffled = [examples[index] for index in rng.permutation(len(examples))[: steps * BATCH]]
    return TrainingRun(shuffled, recipe(lab, lab.prompts["in_context"]["lead"].strip()))


def _sentences(rng: np.random.Generator) -> pd.DataFrame:
    rows = [
        (f"{who} {deed}{when}.", label)
        for label, name in enumerate(["unpleasant", "pleasant"])
        for who, deed, when in product(PROMPTS["people"], PROMPTS[name], PROMPTS["times"])
    ]
    drawn = pd.DataFrame(rows, columns=["text", "label"]).sample(SENTENCES, random_state=rng, ignore_index=True)
    return drawn.assign(split=np.resize(["fit", "examples", "examples"], SENTENCES))


def _scene(lab: Lab, sentences: pd.DataFrame, axis: Axis, rng: np.random.Generator) -> list[TrainingExample]:
    """One list of labelled examples, and many queries after it."""
    pool = sentences.assign(label=axis.labels)
    context = pick(rng, draw_contexts(lab, pool, int(rng.integers(*EXAMPLES, endpoint=True)), ("0", "1"), rng))
    instructions, examples = pick(rng, PROMPTS["instructions"]), []
    for item in rng.integers(len(sentences), size=EXAMPLES_PER_SCENE):
        text = sentences["text"][item]
        reach = 1.0 if rng.random() < PUSHED else 0.0
        push = reach * rng.uniform(-LARGEST_PUSH, LARGEST_PUSH) * axis.scores.std()
        messages = conversation(instructions, opening=context.transcript() + context.query(text))
        trial = Trial(messages, edits=[Add(axis.layer, push * axis.direction, text, after=context.lead)])
        examples.append(TrainingExample(trial, f" {context.names[int(axis.scores[item] + push > axis.threshold)]}"))
    return examples
