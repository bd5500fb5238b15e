"""A model that accelerate has split over two simulated GPUs gives the answers of the whole one."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from accelerate import dispatch_model

import introcheck as ic
from introcheck.backends.cluster import backend, worker
from introcheck.backends.placement import Placement
from introcheck.core.training import TrainingRun
from introcheck.core.trials import Ablate, Attention, Attribution, Lens, Scale, Turn
from ... import tiny
from ...fake_gpus import fake_gpus
from ...tiny import assert_same
from .test_executor import FAMILIES, QUESTION, mixed_trials
from .test_patching import PARTS, patched, steered
from .test_training import RECIPE, signs, train, weights


def every_kind(with_parts=True):
    clean, unit = steered(0), tiny.vector(1) / np.linalg.norm(tiny.vector(1))
    edits = [Scale(3, tiny.vector(2), QUESTION), Turn(2, unit, QUESTION), Ablate(2, unit, QUESTION, along=unit)]
    trials = [*mixed_trials(), *(replace(clean, edits=[edit]) for edit in edits)]
    trials += [replace(clean, captures=[Lens(0), Lens(3)]), ic.Trial(clean.messages, captures=[Attention(QUESTION)])]
    parts = [patched(steered(2, seed), PARTS[seed::3], clean) for seed in range(3)]
    parts += [replace(clean, attribution=Attribution(QUESTION, steered(2, seed))) for seed in range(3)]
    return trials + parts * with_parts


def split(model):
    """Half of the blocks on each, with the embeddings on the first and the head on the second."""
    decoder, places = model.get_decoder(), {}
    for name, module in model.named_modules():
        if module is model.get_output_embeddings() or any(module is child for child in decoder.children()):
            blocks = isinstance(module, torch.nn.ModuleList)
            late = module is model.get_output_embeddings() or "norm" in name or "ln_f" in name
            places |= {f"{name}.{at}": at // 2 for at in range(tiny.LAYERS)} if blocks else {name: int(late)}
    return dispatch_model(model, places, skip_keys=model._skip_keys_device_placement)


def test_the_simulation_fails_where_cuda_would():
    with fake_gpus():
        first, second = torch.ones(2, device="cuda:0"), torch.ones(2).to(1)
        assert (first * 2)[:1].device == torch.device("cuda:0") and (first + second.to(first)).cpu().numpy().sum() == 4
        mixed = [lambda: first + second, lambda: first @ torch.ones(2), lambda: torch.cat([first, second])]
        for fault in [*mixed, first.numpy, lambda: torch.ones(2)[first.long()]]:
            with pytest.raises((RuntimeError, TypeError), match="cuda"):
                fault()


@pytest.mark.parametrize(
    ("family", "dtype"),
    [*((name, torch.float32) for name in ("gpt2", "gemma2", "qwen3_moe", "lfm2")), ("llama", torch.bfloat16)],
)
def test_the_check_passes_and_every_kind_of_trial_gives_the_same_answer(family, dtype, tokenizer, caplog):
    def made():
        return tiny.model(family, **FAMILIES[family], tie_word_embeddings=False).to(dtype)

    whole = ic.load(made(), tokenizer=tokenizer)
    trials = every_kind(with_parts=bool(whole.n_heads))
    expected = whole.run(trials)
    with fake_gpus():
        subject = ic.load(split(made()), tokenizer=tokenizer)
        assert (subject.describe()["device"], subject.describe()["execution"]) == ("cuda:0, cuda:1", "fork + replay")
        found = subject.run(trials)
    if dtype == torch.float32:
        assert_same(found, expected)
    else:  # a GPU's batches are other ones, and round otherwise
        np.testing.assert_allclose(found[0].logprobs, expected[0].logprobs, rtol=0.05)
    assert subject.fingerprint() == whole.fingerprint() and "a slower" not in caplog.text


def lessons():
    base = signs(2)
    hinted = [replace(example, hint=at % 2) for at, example in enumerate(base.examples)]
    states = [replace(example, state=tiny.vector(3).astype(np.float32)) for example in base.examples]
    return {
        "shared prefixes": base,
        "whole rows": signs(2, replace(RECIPE, invocation="")),
        "hints": TrainingRun(hinted, replace(RECIPE, hint_layer=2)),
        "states": TrainingRun(states, replace(RECIPE, layers=(1, 2))),
        "a bias": signs(2, replace(RECIPE, bias_only=True, layers=(3,))),
    }


@pytest.mark.parametrize("name", lessons())
def test_training_gives_the_same_adapter_which_then_runs(name, subject, tokenizer, tmp_path, caplog):
    expected = train(subject, lessons()[name], tmp_path / "whole")
    trials = [example.trial for example in lessons()[name].examples[:2]]
    answers = subject.adapted(expected).run(trials)
    with fake_gpus():
        spread = ic.load(split(tiny.model()), tokenizer=tokenizer)
        spread.fine_tune(lessons()[name], tmp_path / "split", lambda *_: None)
        assert_same(spread.adapted(tmp_path / "split").run(trials), answers, 1e-3)
    for key, value in weights(tmp_path / "split").items():
        np.testing.assert_allclose(value, weights(expected)[key], atol=1e-3)
    assert "a slower" not in caplog.text


def test_device_auto_splits_a_model_and_audits_it(model_folder):
    options = {"only": ["transcription"], "config": tiny.SMALL, "dtype": "float32"}
    expected = ic.audit(model_folder, **options).tests()["estimate"]
    with fake_gpus():
        assert ic.load(model_folder, device="auto").describe()["device"] == "cuda:0, cuda:1"
        np.testing.assert_allclose(
            ic.audit(model_folder, device="auto", **options).tests()["estimate"], expected, atol=1e-4
        )


def test_each_worker_spreads_its_model_over_its_own_gpus(model_folder, monkeypatch):
    monkeypatch.setattr(worker, "get_worker", lambda: SimpleNamespace(name=1))
    with fake_gpus(5):
        assert backend._local_workers(Placement(gpus_per_worker=2)) == (2, 2)
        for shares_machine, devices in ((True, "cuda:2, cuda:3"), (False, "cuda:0, cuda:1")):
            origin = worker.Origin("audit", str(model_folder), None, None, 2, shares_machine)
            assert worker._load(origin).describe()["device"] == devices
        for placement, told in (({"workers": 3, "gpus_per_worker": 2}, "at most 2"), ({"gpus_per_worker": 6}, "5 are")):
            with pytest.raises(ic.InputError, match=told):
                ic.audit(model_folder, **placement)


def test_a_dry_run_says_whether_the_model_fits(model_folder, model, cli):
    size = 4 * model.num_parameters()
    for memory, device, told in (
        (2**30, "cuda", "should fit"),
        (size, "cuda", "will not fit"),
        (2**30, "auto", "2.1 GB"),
    ):
        with fake_gpus(memory=memory):
            assert told in cli("audit", model_folder, "--only", "temperature", "--device", device, "--dry-run")[1]
