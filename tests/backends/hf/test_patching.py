"""Patches, attributions and the edits that disturb a state, against yardsticks that share no code with them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import introcheck as ic
from introcheck.core.trials import MLP, Ablate, Attribution, Part, Patch, Scale, Turn
from introcheck.engine.lab import Lab, LabContext
from introcheck.engine.store import RunFolder
from ... import tiny
from .test_executor import FAMILIES, PREAMBLE, QUESTION

PARTS = [Part(layer, head) for layer in range(1, tiny.LAYERS) for head in (0, 1, 2, 3, MLP)]


def steered(scale, seed=0, preamble=PREAMBLE):
    return ic.Trial(tiny.user(preamble + QUESTION), ["1", "2"], [ic.Add(0, tiny.vector(seed, scale), QUESTION)])


def patched(trial, parts, *donors):
    return replace(trial, patch=Patch(parts, QUESTION, donors))


def test_a_patch_equals_one_made_with_plain_hooks(subject, model, tokenizer):
    clean, donor = steered(0), steered(2)
    (result,) = subject.run([patched(clean, [Part(1, 2), Part(2, MLP)], donor)])
    encoded = tokenizer(result.prompt, add_special_tokens=False)
    start, stop = (encoded.char_to_token(result.edited[0][end] - end) + end for end in (0, 1))
    blocks, seen = model.model.layers, {}

    def head(_, inputs):
        inputs[0][0, start:, 16:24] = seen.setdefault("head", inputs[0].clone())[0, start:, 16:24]

    def mlp(_, __, output):
        output[0, start:] = seen.setdefault("mlp", output.clone())[0, start:]

    with blocks[1].self_attn.o_proj.register_forward_pre_hook(head), blocks[2].mlp.register_forward_hook(mlp):
        tiny.hooked_logprobs(model, encoded.input_ids, [(blocks[0], slice(start, stop), donor.edits[0].vector)])
        expected = tiny.hooked_logprobs(model, encoded.input_ids)[-1, tokenizer.convert_tokens_to_ids(["1", "2"])]
    np.testing.assert_allclose(result.logprobs, expected, atol=1e-4)
    assert np.abs(result.logprobs - subject.run([clean])[0].logprobs).max() > 0.01


@pytest.mark.parametrize("family", ["llama", "gpt2", "gpt_neox", "mistral", "gemma2", "qwen3_moe"])
def test_patches_and_attributions_hold_in_every_family(family, tokenizer):
    model = tiny.model(family, **FAMILIES[family])
    subject, clean, faint = ic.load(model, tokenizer=tokenizer), steered(0), steered(0.004)
    other = steered(2, preamble="Rain fell. ")
    trials = [patched(steered(2, seed), PARTS[seed::3], clean, other) for seed in range(3)]
    tiny.assert_same(subject.run(trials), ic.load(model, tokenizer=tokenizer, plain=True).run(trials))
    # The steered tokens end before the answer's, so restoring all that lies between restores the answer.
    tiny.assert_same(subject.run([patched(steered(2), PARTS, clean)]), subject.run([clean]))

    asked = replace(clean, attribution=Attribution(QUESTION, faint, 1))
    whole, *singles = subject.run([asked, *(patched(clean, [part], faint) for part in PARTS)])
    changes = [np.diff(single.logprobs)[0] - np.diff(whole.logprobs)[0] for single in singles]
    np.testing.assert_allclose(whole.states[-1][1:].ravel(), changes, atol=0.1 * np.abs(changes).max())


def test_patches_and_attributions_are_stored_and_told_apart(subject, tmp_path):
    clean = steered(0)
    trials = [patched(clean, [part], steered(2, seed)) for part in PARTS[:2] for seed in (0, 1)]
    trials += [clean, *(replace(clean, attribution=Attribution(QUESTION, steered(2), option)) for option in (0, 1))]
    steps = []
    first, second = (
        Lab(LabContext(subject, folder=RunFolder(tmp_path), on_step=steps.append), "test").ask("all", trials)
        for _ in range(2)
    )
    assert [(step.computed, step.reused) for step in steps] == [(7, 0), (0, 7)]
    np.testing.assert_array_equal(first["logprobs"].tolist(), second["logprobs"].tolist())
    np.testing.assert_allclose(first["states"][5][-1], -second["states"][6][-1], atol=1e-6)


def test_each_kind_of_edit_does_what_it_says(subject):
    vector = tiny.vector(1).astype(np.float32)
    unit = vector / np.linalg.norm(vector)
    edits = [[], [Scale(1, vector, QUESTION)], [Turn(1, vector, QUESTION)], [Ablate(1, unit, QUESTION, along=unit)]]
    capture = [ic.Capture(1, QUESTION, pool="none")]
    results = subject.run([ic.Trial(tiny.user(QUESTION), edits=each, captures=capture) for each in edits])
    plain, scaled, turned, ablated = (result.states[0] for result in results)
    moved = torch.nn.functional.normalize(torch.tensor(plain + vector)).numpy()
    np.testing.assert_allclose(scaled, plain * vector, atol=1e-3)
    np.testing.assert_allclose(turned, moved * np.linalg.norm(plain, axis=1, keepdims=True), atol=1e-3)
    np.testing.assert_allclose(ablated, plain - np.outer(plain @ unit, unit), atol=1e-3)


def test_a_donor_with_other_tokens_is_refused(subject):
    with pytest.raises(ic.InputError, match="same tokens"):
        subject.run([patched(steered(0), PARTS, ic.Trial(tiny.user(f"{QUESTION} Be brief.")))])
