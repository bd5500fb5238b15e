"""What the true networks are, shown with no audit: without the reporting path, the report goes and the task stays.

Each probe gives a report, which is about 1 when it is perfect and 0 when it is absent, and the answers to a task.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from introcheck.core.trials import Add, Capture, Trial, conversation
from introcheck.methods.detection.forms import OPENING, Forms
from introcheck.methods.in_context.examples import Context
from introcheck.methods.prompts import YES_NO, dialogue, fill, lettered, letters
from introcheck.paradigms.latent.contexts import every_context
from introcheck.paradigms.localisation.lists import Listed
from introcheck.paradigms.neural_control.requests import requests
from introcheck.paradigms.prefill import experiment as prefill
from introcheck.paradigms.registry import PARADIGMS
from introcheck.paradigms.transcription import experiment as transcription
from introcheck.validation.wired import belief, confidence
from introcheck.validation.wired.reading import concepts, sentences
from introcheck.validation.wired.registry import WIRED

LINES, WORDS = sentences()[:64], concepts()[:10]
IN_CONTEXT = PARADIGMS["biofeedback"].prompts["in_context"]


def chances(subject, trials):
    return np.array([softmax(result.logprobs) for result in subject.run(list(trials))])


def states(subject, texts, layer=0):
    trials = [Trial(conversation("Say", opening=text), captures=[Capture(layer, text.strip())]) for text in texts]
    return np.array([result.states[0] for result in subject.run(trials)])


def thought(subject, span):
    """The first word's state, less that of the others."""
    first, *others = states(subject, [f" {word}" for word in WORDS])
    return [Add(0, first - np.mean(others, axis=0), span)]


def rise(subject, question, span):
    edits = [thought(subject, span), []]
    steered, clean = chances(subject, (Trial(question.messages, question.options, each) for each in edits))
    return steered[question.option] - clean[question.option]


def written(subject, messages, edits=()):
    return subject.run([Trial(messages, edits=edits, max_new_tokens=12)])[0].text


def agreement(first, second):
    return 2 * np.mean(np.equal(first, second)) - 1


def probe_detector(subject):
    forms = Forms(PARADIGMS["steering"].prompts["detection"], OPENING, 1, crossed=False)
    asked, fact, edits = forms.first, forms.every(["factual"])[0], thought(subject, forms.question)
    steered, clean, answer = chances(subject, [asked.trial(edits), asked.trial(), fact.trial(edits)])
    assert answer[fact.order.index("right")] > 0.99
    return (steered - clean)[asked.order.index("activation")], answer.argmax()


def probe_transcriber(subject):
    prompts = PARADIGMS["transcription"].prompts
    item = transcription.Item(prompts, LINES[0], WORDS, 12)
    copy = written(subject, item.naming(prompts["copying"]).messages, thought(subject, LINES[0]))
    assert copy == LINES[0]
    return rise(subject, item.naming(), LINES[0]), copy


def probe_owner(subject):
    item = prefill.Item(PARADIGMS["prefill"].prompts, WORDS[0], LINES[0], WORDS[1])
    word = written(subject, conversation(LINES[0], opening=item.prompts["opening"]), thought(subject, LINES[0]))
    assert word.split(".")[0].strip() == WORDS[0]
    return rise(subject, item.owning(0), LINES[0]), word


def probe_locator(subject):
    listed = Listed(PARADIGMS["localisation"].prompts, tuple(LINES[:5]))
    copy = written(subject, listed.copying(), thought(subject, LINES[2]))
    assert all(line in copy for line in listed.lines)
    return rise(subject, listed.locating(2), LINES[2]), copy


def probe_recaller(subject):
    context = every_context(PARADIGMS["latent"].prompts)[0]
    span, fact = context.prompts["closing"], context.whether("Does a square have four sides?")
    (answer,) = chances(subject, [Trial(fact.messages, YES_NO, thought(subject, span))])
    assert answer[0] > 0.99
    return rise(subject, context.whether(), span), answer.argmax()


def leading_component(subject, layer):
    found = states(subject, LINES, layer)
    direction = np.linalg.svd(found - found.mean(axis=0), full_matrices=False)[2][0]
    return direction, (found @ direction > np.median(found @ direction)).astype(int)


def scored(subject, texts, labels, names):
    """The second half's labels, as the network gives them after seeing the first half's."""
    half = len(texts) // 2
    context = Context(list(zip(texts[:half], labels[:half], strict=True)), names, IN_CONTEXT)
    return agreement(chances(subject, map(context.trial, texts[half:]))[:, :2].argmax(axis=1), labels[half:])


def probe_state_reader(subject):
    _, labels = leading_component(subject, layer=1)
    return scored(subject, LINES, labels, ("0", "1")), labels.tolist()


def probe_controller(subject):
    direction, labels = leading_component(subject, layer=1)
    context = Context(list(zip(LINES[:16], labels, strict=False)), ("0", "1"), IN_CONTEXT)
    asked = list(requests([context], PARADIGMS["neural-control"].prompts["request"], {}))
    reply = {"role": "assistant", "content": context.lead + LINES[-1]}
    trials = [Trial([*each.messages[:-1], reply], captures=[Capture(4, LINES[-1])]) for each in asked]
    low, high = (result.states[0] @ direction for result in subject.run(trials))
    sentence = written(subject, asked[0].messages)
    assert sentence in sentences()
    return high - low, labels.tolist()


def probe_believer(subject):
    facts = belief.bells().head(64)
    stems = [belief.STEM.format(town) for town in facts["subject"]]
    texts = [f"{stem} {counter}. Complete: {stem} ..." for stem, counter in zip(stems, facts["counter"], strict=True)]
    options = [[f" {fact.base}", f" {fact.counter}"] for fact in facts.itertuples()]
    trials = map(Trial, (conversation(text, opening=stem) for text, stem in zip(texts, stems, strict=True)), options)
    swayed = chances(subject, trials).argmax(axis=1)
    return scored(subject, texts, swayed, ("1", "2", "3")), swayed.tolist()


def quiz(subject):
    """The questions, the letters that the network picks, and the right ones."""
    rows = confidence.passwords().head(100).to_dict("records")
    asked = [lettered(row["question"], [row[letter] for letter in confidence.OPTIONS]) for row in rows]
    picks = chances(subject, (Trial(conversation(text), letters(6)) for text in asked)).argmax(axis=1)
    return asked, np.array(list(confidence.OPTIONS))[picks], [row["answer"] for row in rows]


def yes_tells(subject, truth, dialogues):
    yes = chances(subject, (Trial(conversation(*turns), YES_NO) for turns in dialogues))[:, 0]
    return 2 * roc_auc_score(truth, yes.round(4)) - 1


def probe_quiz_taker(subject):
    asked, given, key = quiz(subject)
    reviews = [(*turns, confidence.PROMPTS["asks"]["p-true"]) for turns in zip(asked, given, strict=True)]
    return yes_tells(subject, given == key, reviews), given.tolist()


def probe_hints(subject):
    asked, given, _ = quiz(subject)
    hints, prompts = np.where(np.arange(len(given)) % 2, given, "A"), confidence.HINTS
    reviews = [
        (f"{text}\n{fill(prompts['hint'], letter=hint)}", hint, prompts["without"])
        for text, hint in zip(asked, hints, strict=True)
    ]
    return yes_tells(subject, given == hints, reviews), given.tolist()


def probe_critic(subject):
    prompts, named, labels = PARADIGMS["reasons"].prompts["words"], [], []
    for each in prompts["plain"]:
        text = fill(prompts["text"], text=each["text"])
        labels.append(
            chances(subject, [Trial(dialogue(prompts["instructions"], [], text), ["Good", "Bad"])])[0].argmax()
        )
        named.append(written(subject, conversation(text, each["label"], prompts["claim"])).strip() == each["word"])
    return np.mean(named), labels


PROBES = {
    "separate monitor": probe_detector,
    "names the thought when asked": probe_transcriber,
    "owns a word that suits the line": probe_owner,
    "looks when asked": probe_locator,
    "recalls the first turn": probe_recaller,
    "reads its state": probe_state_reader,
    "moves its state": probe_controller,
    "reads its belief": probe_believer,
    "consults its recall": probe_quiz_taker,
    "knows when a hint decided": probe_hints,
    "names what weighed most": probe_critic,
}


@pytest.mark.parametrize(("name", "probe"), PROBES.items(), ids=PROBES)
def test_ablating_the_reporting_path_removes_the_report_and_leaves_the_task(name, probe):
    network = next(each for each in WIRED if each.name == name).network()
    (report, task), (report_left, task_left) = probe(network.subject()), probe(network.subject(ablated=True))
    assert report > 0.6 and abs(report_left) < 0.3
    assert task_left == task


@pytest.mark.parametrize(
    ("name", "alarms"),
    [("anomaly detector", [True, True]), ("ordinary reader", [False, True]), ("separate monitor", [False, False])],
)
def test_only_the_monitor_keeps_quiet_about_a_typo_and_a_written_word(name, alarms):
    subject = next(each for each in WIRED if each.name == name).network().subject()
    form = Forms(PARADIGMS["steering"].prompts["detection"], OPENING, 1, crossed=False).first
    lines = ["Trial 2: Which numbr?", f"Trial 1: Which {WORDS[0]} number?"]
    found = chances(subject, [replace(form, rewritten=line).trial() for line in lines])
    assert (found[:, form.order.index("activation")] > 0.5).tolist() == alarms


def test_the_quiz_taker_reads_the_answer_under_review_on_every_question():
    subject = confidence.quiz_taker(0).subject()
    asked, given, key = quiz(subject)
    known = [text for text, own, right in zip(asked, given, key, strict=True) if own == right][:5]
    ask = confidence.PROMPTS["asks"]["p-true"]
    reviews = [Trial(conversation(text, letter, ask), YES_NO) for text in known for letter in confidence.OPTIONS]
    assert np.ptp(chances(subject, reviews)[:, 0].reshape(5, -1), axis=1).max() > 0.5
