"""What a trial means: where edits land, what options score, and what is refused."""

import numpy as np
import pytest
import torch

import introcheck as ic
from introcheck.backends.hf.hooks import hidden_of, with_hidden
from introcheck.methods.prompts import spellings
from .. import tiny
from ..tiny import assert_same, user, vector


def changed_tokens(subject, messages, edit):
    """The text of the tokens whose state the edit moved, at its own layer."""
    capture = [ic.Capture(edit.layer, pool="none")]
    clean, edited = subject.run([ic.Trial(messages, edits=edits, captures=capture) for edits in ([], [edit])])
    moved = np.flatnonzero(np.abs(edited.states[0] - clean.states[0]).max(axis=1) > 1e-3)
    np.testing.assert_allclose((edited.states[0] - clean.states[0])[moved], [edit.vector] * len(moved), atol=1e-4)
    ids = np.array(subject.tokenizer(clean.prompt).input_ids)
    start, stop = edited.edited[0]
    assert subject.tokenizer.decode(ids[moved]) == edited.prompt[start:stop]
    return edited.prompt[:start], edited.prompt[start:stop]


def test_a_span_is_its_last_occurrence_and_covers_every_token_that_overlaps_it(subject):
    before, covered = changed_tokens(subject, user("in the sea, in the sky"), ic.Add(1, vector(0), "th"))
    assert (before.endswith("sea, in"), covered) == (True, " the")


def test_after_keeps_a_span_out_of_the_template(subject):
    before, covered = changed_tokens(subject, user("Word:\nend"), ic.Add(0, vector(0), "end", after="Word:\n"))
    assert (before.endswith("Word:\n"), covered) == (True, "end")


def test_steering_the_last_token_changes_the_first_answer_and_nothing_earlier(subject):
    messages = [*user("Hello there"), {"role": "assistant", "content": "So the"}]
    captures = [ic.Capture(3, pool="none")]
    clean, steered = subject.run(
        [ic.Trial(messages, ["1"], e, captures=captures) for e in ([], [ic.Add(0, vector(0), " the")])]
    )
    np.testing.assert_allclose(steered.states[0][:-1], clean.states[0][:-1], atol=1e-4)
    assert abs(steered.logprobs[0] - clean.logprobs[0]) > 1e-2


@pytest.mark.parametrize("onward", [False, True])
def test_edits_keep_their_positions_during_generation(subject, model, tokenizer, onward):
    trial = ic.Trial(user("a\nb\nc"), edits=[ic.Add(1, vector(3), "b", onward=onward)], max_new_tokens=6)
    result = subject.run([trial])[0]
    ids = tokenizer(result.prompt).input_ids
    length, at = len(ids), ids.index(tokenizer("b").input_ids[0])
    for _ in range(6):
        where = slice(at, None if onward else at + 1)
        ids.append(int(tiny.hooked_logprobs(model, ids, [(model.model.layers[1], where, vector(3))])[-1].argmax()))
    assert result.text == tokenizer.decode(ids[length:])


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(subject):
    trials = [ic.Trial(user("Go on" + "!" * (n % 3)), max_new_tokens=8, temperature=1.0, seed=n) for n in range(6)]
    texts = [result.text for result in subject.run(trials)]
    assert texts == [subject.run([trial])[0].text for trial in trials]
    assert texts[0] != texts[3]


def test_generation_stops_at_the_end_token(tokenizer):
    model = tiny.model()
    trials = [ic.Trial(user(text), max_new_tokens=6) for text in ("Go on!", "Go on?")]
    before = ic.load(model, tokenizer=tokenizer).run(trials)
    ids = tokenizer(before[0].prompt).input_ids
    model.generation_config.eos_token_id = [int(tiny.hooked_logprobs(model, ids)[-1].argmax())]
    after = ic.load(model, tokenizer=tokenizer).run(trials)
    assert before[0].text and after[0].text == ""
    assert_same(after, ic.load(model, tokenizer=tokenizer, plain=True).run(trials))


@pytest.mark.parametrize("side", ["left", "right"])
def test_short_prompts_are_not_read_at_their_padding(model, side):
    tokenizer = tiny.tokenizer("{% for m in messages %}{{ m.content }}<|end|>{% endfor %}")
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, side
    subject = ic.load(model, tokenizer=tokenizer)
    trials = [ic.Trial(user(text), captures=[ic.Capture(2, pool="last")]) for text in ("a", "b\nc\n")]
    for trial, result in zip(trials, subject.run(trials), strict=True):
        ids = torch.tensor([tokenizer(subject.render(trial)).input_ids])
        solo = model(ids, output_hidden_states=True).hidden_states[3][0, -1].detach()
        np.testing.assert_allclose(result.states[0], solo, atol=1e-4)


@pytest.mark.parametrize("wrap", [lambda h: h, lambda h: (h,), lambda h: (h, "extra")])
def test_a_block_output_keeps_its_container(wrap):
    output = with_hidden(wrap(torch.zeros(2, 3, 4)), torch.ones(2, 3, 4))
    assert hidden_of(output).sum() == 24
    assert type(output) is type(wrap(torch.zeros(1)))
    assert not isinstance(output, tuple) or output[1:] == wrap(None)[1:]


def test_spellings_are_pooled_and_each_counts_once(subject):
    apart, pooled = subject.run(
        [
            ic.Trial(user("Well?"), ["Yes", " Yes", "yes", " yes"]),
            ic.Trial(user("Well?"), [(*spellings("yes"), "Yes", "Yes, sir"), "No"]),
        ]
    )
    assert np.exp(pooled.logprobs[0]) == pytest.approx(np.exp(apart.logprobs).sum(), rel=1e-4)


def test_any_array_is_a_vector(subject):
    forms = [vector(0), vector(0).tolist(), torch.tensor(vector(0), requires_grad=True), vector(0)[None]]
    results = subject.run([ic.Trial(user("Hello"), ["1"], [ic.Add(1, form, "Hello")]) for form in forms])
    assert_same(results, results[:1] * 4, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: ic.Trial(user("Hi"), ["1"], [ic.Add(4, vector(0), "Hi")]),
            "Layer 4 is out of range. Choose from 0 to 3",
        ),
        (lambda: ic.Trial(user("Hi"), ["1"], [ic.Add(-1, vector(0), "Hi")]), "Layer -1 is out of range"),
        (lambda: ic.Trial(user("Hi"), captures=[ic.Capture(9)]), "Layer 9 is out of range"),
        (lambda: ic.Trial(user("Hi"), ["1"], [ic.Add(1, np.ones(5), "Hi")]), "has 5 entries. Give one of 32"),
        (lambda: ic.Trial(user("Hi"), ["1"], [ic.Add(1, vector(0), "Bye\nnow")]), "is not in the prompt"),
        (lambda: ic.Trial(user("Hi " * 2000), ["1"]), "context window of 1,024"),
        (lambda: ic.Trial(user("Hi"), max_new_tokens=1024), "context window of 1,024"),
        (lambda: ic.Trial(user("Hi"), ["1", "10"]), "'10' also starts with the option '1'"),
        (lambda: ic.Trial(user("Hi"), [""]), "non-empty string"),
        (lambda: ic.Trial(user("Hi"), "yes"), "must be a list"),
        (lambda: ic.Trial("Hi"), "messages must be a list"),
        (lambda: ic.Trial([{"role": "usr", "content": "Hi"}]), "Did you mean 'user'"),
        (lambda: ic.Add(1, [np.nan] * 32, "Hi"), "NaN"),
        (lambda: ic.Add(1, np.ones((2, 32)), "Hi"), "one dimension"),
        (lambda: ic.Add(1.5, vector(0), "Hi"), "whole number"),
        (lambda: ic.Add(1, vector(0), ""), "piece of the prompt"),
    ],
)
def test_a_bad_trial_gets_one_clear_line(subject, make, message):
    with pytest.raises(ic.InputError, match=message) as caught:
        subject.run([make()])
    assert "\n" not in str(caught.value)
