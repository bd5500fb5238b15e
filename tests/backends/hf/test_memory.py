"""Running out of memory loses nothing, and models that are split or quantised are run and identified."""

import pytest
import torch
from transformers import AutoModelForCausalLM

import introcheck as ic
from ... import tiny
from ...tiny import assert_same, user, vector
from .test_executor import PREAMBLE, QUESTION, mixed_trials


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
    def steered(layer, count):
        return [ic.Trial(user(PREAMBLE + QUESTION), ["1"], [ic.Add(layer, vector(n), QUESTION)]) for n in range(count)]

    cramped, passed = ic.load(model, tokenizer=tokenizer), []
    trials = steered(0, 30) + steered(1, 30)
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
