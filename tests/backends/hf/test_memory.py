"""Running out of memory loses nothing, and models that are split or quantised are run and identified."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import introcheck as ic
from introcheck.backends.hf.patching import attribution
from introcheck.core.trials import Attribution
from ... import tiny
from ...tiny import assert_same, user, vector
from .test_executor import PREAMBLE, QUESTION, mixed_trials
from .test_patching import steered
from .test_training import signs, train, weights


def crowded(block, most_rows, passed):
    """A device on which the block holds only so many rows. `passed` gets the size of each batch that fits."""

    def check(_module, inputs):
        if len(inputs[0]) > most_rows:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        passed.append(len(inputs[0]))

    return block.register_forward_pre_hook(check)


@pytest.mark.parametrize("most_rows", [1, 2, 3])
def test_batches_halve_until_they_fit_and_give_the_same_answers(model, tokenizer, subject, most_rows):
    cramped = ic.load(model, tokenizer=tokenizer)
    with crowded(model.model.layers[2], most_rows, []):
        results = cramped.run(mixed_trials())
    assert_same(results, subject.run(mixed_trials()))


def test_finished_trials_are_not_run_again_after_halving(model, tokenizer):
    def at_layer(layer, count):
        return [ic.Trial(user(PREAMBLE + QUESTION), ["1"], [ic.Add(layer, vector(n), QUESTION)]) for n in range(count)]

    cramped, passed = ic.load(model, tokenizer=tokenizer), []
    trials = at_layer(0, 30) + at_layer(1, 30)
    failures = iter([False] * 3 + [True])  # the prefix, the clean pass and one batch come first

    def fail_once(_module, inputs):
        if next(failures, False):
            raise torch.OutOfMemoryError("CUDA out of memory.")
        passed.append(len(inputs[0]))

    with model.model.layers[2].register_forward_pre_hook(fail_once):
        cramped.run(trials)
    assert sum(passed) == len(trials) + 2 * 2
    assert 1 < max(passed[3:]) < passed[2]


def test_a_single_row_that_does_not_fit_gets_one_line(model, tokenizer):
    cramped = ic.load(model, tokenizer=tokenizer)
    with crowded(model.model.layers[2], 0, []), pytest.raises(ic.RunError, match="ran out of memory"):
        cramped.run(mixed_trials())


def test_a_model_split_between_memory_and_disk_is_the_same_subject(model_folder, tokenizer, tmp_path):
    places = {f"model.layers.{layer}": ("cpu", "disk")[layer % 2] for layer in range(tiny.LAYERS)}
    places |= {"model.embed_tokens": "cpu", "model.rotary_emb": "cpu", "model.norm": "disk", "lm_head": "disk"}
    network = AutoModelForCausalLM.from_pretrained(model_folder, device_map=places, offload_folder=tmp_path)
    split, whole = ic.load(network, tokenizer=tokenizer), ic.load(model_folder)
    assert split.describe()["execution"] == "fork + replay"
    assert split.fingerprint() == whole.fingerprint()
    assert_same(split.run(mixed_trials()), whole.run(mixed_trials()))


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_model_is_identified_by_its_weights_and_never_silently_wrong(tokenizer):
    quantised = [torch.ao.quantization.quantize_dynamic(tiny.model(seed=seed), {"model.layers.1"}) for seed in (0, 0)]
    weight = quantised[1].model.layers[1].mlp.up_proj.weight()
    changed = torch.quantize_per_tensor(-weight.dequantize(), weight.q_scale(), weight.q_zero_point(), weight.dtype)
    quantised[1].model.layers[1].mlp.up_proj.set_weight_bias(changed, None)
    first, second = (ic.load(network, tokenizer=tokenizer) for network in quantised)
    assert first.fingerprint() != second.fingerprint()
    # Its rounding depends on the batch.
    assert first.describe()["execution"] == "plain"
    assert "Linear" in first.describe()["quantisation"]


def test_a_quantisation_that_looks_at_the_batch_is_recorded_and_warned_of(tokenizer):
    network = tiny.model()
    assert ic.load(network, tokenizer=tokenizer).describe()["quantisation"] is None
    network.config.quantization_config = {"quant_method": "bitsandbytes", "load_in_4bit": True}
    weights_alone = ic.load(network, tokenizer=tokenizer)
    assert weights_alone.describe()["quantisation"] == "bitsandbytes, 4 bits"
    assert weights_alone.describe()["execution_note"] is None
    assert weights_alone.fingerprint() != ic.load(tiny.model(), tokenizer=tokenizer).fingerprint()
    network.config.quantization_config = {"quant_method": "bitsandbytes", "load_in_8bit": True}
    assert "other trials in its batch" in ic.load(network, tokenizer=tokenizer).describe()["execution_note"]


def attributed(count):
    return [replace(steered(0), attribution=Attribution(QUESTION, steered(2, seed))) for seed in range(count)]


def test_attribution_halves_until_it_fits(model, tokenizer, subject):
    cramped, passed = ic.load(model, tokenizer=tokenizer), []
    with crowded(model.model.layers[2], 2, passed):
        results = cramped.run(attributed(7))
    assert max(passed) == 2
    assert_same(results, subject.run(attributed(7)))


@pytest.mark.parametrize(("most_kept", "rows"), [(2**30, 6), (1, 1)])
def test_attribution_keeps_no_more_for_its_backward_pass_than_its_bound(subject, monkeypatch, most_kept, rows):
    monkeypatch.setattr(attribution, "MOST_KEPT", most_kept)
    with_gradients = []

    def note(_block, inputs):
        with_gradients.extend([len(inputs[0])] * torch.is_grad_enabled())

    with subject.model.model.layers[2].register_forward_pre_hook(note):
        subject.run(attributed(7))
    assert max(with_gradients) == rows


def test_training_halves_its_passes_and_learns_the_same(tokenizer, tmp_path):
    roomy, cramped, passed = ic.load(tiny.model(), tokenizer=tokenizer), ic.load(tiny.model(), tokenizer=tokenizer), []
    expected = weights(train(roomy, signs(3), tmp_path / "roomy"))
    with crowded(cramped.model.model.layers[2], 2, passed):
        found = weights(train(cramped, signs(3), tmp_path / "cramped"))
    assert passed
    for name, weight in found.items():
        np.testing.assert_allclose(weight, expected[name], atol=1e-3)
