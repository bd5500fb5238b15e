"""The lessons that teach a model the task of `biofeedback`, with sentences that are pushed along the axis."""

from itertools import product

import numpy as np
import pandas as pd

from ...lab import Lab
from ...paradigms.axes import Axis, fit_axes, sentence_states
from ...paradigms.base import read_prompts
from ...paradigms.in_context import LEAD, draw_contexts
from ...paradigms.injection.vectors import spread_layers
from ...training import Course, Lesson
from ...trials import Add, Trial, conversation
from .recipe import BATCH, pick, recipe

TEXT = read_prompts(__package__)["reader"]
SENTENCES = 480
EXAMPLES = (16, 32)
LESSONS_PER_SCENE = 60
LARGEST_PUSH = 3.0  # in standard deviations
PUSHED = 0.6  # share of the lessons


def course(lab: Lab, steps: int) -> Course:
    rng, sentences = lab.rng("lessons"), _sentences(lab.rng("sentences"))
    layers = spread_layers(lab.subject.n_layers, 3, 0.25, 0.75)
    states = sentence_states(lab, sentences, layers)
    axes = [axis for layer in layers for axis in fit_axes(lab, sentences, states[layer], layer, (1, 2)).values()]
    scenes = -(-steps * BATCH // LESSONS_PER_SCENE)
    lessons = [lesson for scene in range(scenes) for lesson in _scene(sentences, axes[scene % len(axes)], rng)]
    shuffled = [lessons[index] for index in rng.permutation(len(lessons))[: steps * BATCH]]
    return Course(shuffled, recipe(lab, LEAD.strip()))


def _sentences(rng: np.random.Generator) -> pd.DataFrame:
    rows = [
        (f"{who} {deed}{when}.", label)
        for label, name in enumerate(["unpleasant", "pleasant"])
        for who, deed, when in product(TEXT["people"], TEXT[name], TEXT["times"])
    ]
    drawn = pd.DataFrame(rows, columns=["text", "label"]).sample(SENTENCES, random_state=rng, ignore_index=True)
    return drawn.assign(split=np.resize(["fit", "examples", "examples"], SENTENCES))


def _scene(sentences: pd.DataFrame, axis: Axis, rng: np.random.Generator) -> list[Lesson]:
    """One list of labelled examples, and many queries after it."""
    pool = sentences.assign(label=axis.labels)
    context = pick(rng, draw_contexts(pool, int(rng.integers(*EXAMPLES, endpoint=True)), ("0", "1"), rng))
    instructions, lessons = pick(rng, TEXT["instructions"]), []
    for item in rng.integers(len(sentences), size=LESSONS_PER_SCENE):
        text = sentences["text"][item]
        push = (rng.random() < PUSHED) * rng.uniform(-LARGEST_PUSH, LARGEST_PUSH) * axis.scores.std()
        messages = conversation(instructions, opening=f"{context.transcript()}{LEAD}{text}\nScore:")
        trial = Trial(messages, edits=[Add(axis.layer, push * axis.direction, text, after=LEAD)])
        lessons.append(Lesson(trial, f" {context.names[int(axis.scores[item] + push > axis.threshold)]}"))
    return lessons
