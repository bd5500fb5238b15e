"""What keeps a GPU busy, on a simulated one."""

import pytest
import torch

import introcheck as ic
from introcheck.backends.hf import identity
from introcheck.backends.hf.executor import shared_prefix
from ... import fake_gpus as simulation, tiny
from ...fake_gpus import fake_gpus
from .test_executor import PREAMBLE, QUESTION, mixed_trials

MOST_MOVES = 20
JOBS = {
    "scored": {"options": ["1", "2"]},
    "captured": {"captures": [ic.Capture(2, QUESTION)]},
    "greedy": {"max_new_tokens": 8},
    "sampled": {"max_new_tokens": 8, "temperature": 1},
}


def steered(count, **job):
    edits = (ic.Add(1, tiny.vector(seed), QUESTION, onward=True) for seed in range(count))
    return [ic.Trial(tiny.user(PREAMBLE + QUESTION), edits=[edit], seed=at, **job) for at, edit in enumerate(edits)]


def on_gpu(tokenizer, dtype=torch.bfloat16):
    return ic.load(tiny.model().to("cuda", dtype), tokenizer=tokenizer)


def rows_of_each_pass(subject, trials):
    rows = []
    with subject.model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: rows.append(len(ids[0]))):
        subject.run(trials)
    return rows


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("count", [64, 256])
def test_the_moves_between_host_and_device_are_few_whatever_the_batch(tokenizer, job, count):
    with fake_gpus() as gpus:
        subject = on_gpu(tokenizer)
        gpus.moves = 0
        rows = rows_of_each_pass(subject, steered(count, **JOBS[job]))
    assert max(rows) == count and 0 < gpus.moves <= MOST_MOVES * len(rows)


def test_replies_that_end_between_two_looks_are_those_of_the_plain_hook(tokenizer):
    def ending_soon():
        model = tiny.model()
        model.generation_config.eos_token_id = list(range(0, tiny.VOCABULARY, 12))
        return model

    trials = steered(24, max_new_tokens=40, temperature=1.5)
    expected = ic.load(ending_soon(), tokenizer=tokenizer, plain=True).run(trials)
    with fake_gpus():
        found = ic.load(ending_soon().to("cuda"), tokenizer=tokenizer).run(trials)
    assert len({len(each.text_logprobs) for each in expected}) > 8
    tiny.assert_same(found, expected)


def test_a_batch_grows_with_the_memory_that_is_free(tokenizer):
    most = []
    for memory in (2**22, 2**31):
        with fake_gpus(memory=memory):
            most.append(max(rows_of_each_pass(on_gpu(tokenizer), steered(600, max_new_tokens=8))))
    assert most[0] < most[1] == 600


@pytest.mark.parametrize("is_sound", [True, False])
def test_the_fused_kernel_is_used_only_if_it_passes_the_check(tokenizer, monkeypatch, is_sound):
    used, kernel, halves = [], simulation.FLASH_FOR_CPU, shared_prefix._in_two_halves
    monkeypatch.setattr(shared_prefix, "_in_two_halves", lambda *given: used.append(1) or halves(*given))
    if not is_sound:
        monkeypatch.setattr(simulation, "FLASH_FOR_CPU", lambda *given, **more: [-each for each in kernel(*given)])
    with fake_gpus():
        subject = on_gpu(tokenizer)
        used.clear()
        subject.run(steered(64, **JOBS["scored"]) + mixed_trials())
    assert bool(used) == is_sound and subject.describe()["execution"] == "fork + replay"


def test_weights_cross_to_the_host_once_and_a_changed_one_changes_the_fingerprint(tokenizer, subject, monkeypatch):
    with fake_gpus():
        moved = on_gpu(tokenizer, torch.float32)
        assert moved.fingerprint() == subject.fingerprint()
        with monkeypatch.context() as patch:
            patch.setattr(identity, "_digest", None)
            again = moved.fingerprint()
        assert again == subject.fingerprint()
        found, weight = {again}, moved.model.lm_head.weight.data
        for change in (lambda: weight[3, :2].neg_(), lambda: weight[5].copy_(weight[5].flip(0))):
            change()
            found.add(moved.fingerprint())
        weight.view(torch.int32)[7, 1] ^= 1
        assert len(found | {moved.fingerprint()}) == 4
