"""Features of a sparse autoencoder, in each layout in which one is released."""

import json

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import introcheck as ic
from .. import tiny

DECODER = np.random.default_rng(0).normal(size=(50, tiny.WIDTH)).astype(np.float32)
TAKEN = [41, 0, 7, 49]


def sae_lens(folder, decoder=DECODER, **settings):
    folder.mkdir(parents=True)
    save_file({"W_dec": decoder, "W_enc": decoder.T.copy()}, folder / "sae_weights.safetensors")
    (folder / "cfg.json").write_text(json.dumps(settings))
    return folder


def gemma_scope(folder, decoder=DECODER, save=np.savez):
    folder.mkdir(parents=True)
    save(folder / "params.npz", W_enc=decoder[:2].T, W_dec=decoder)
    return folder


def gemma_scope_2(folder, **settings):
    folder.mkdir(parents=True)
    save_file({"w_dec": DECODER}, folder / "params.safetensors")
    if settings:
        (folder / "config.json").write_text(json.dumps(settings))
    return folder


@pytest.fixture(scope="module")
def gemma(tokenizer):
    return ic.load(tiny.model(name_or_path="google/gemma-2-2b-it"), tokenizer)


def injected(subject, source, tmp_path, features=None):
    data = {"vectors": source, "concepts": pd.DataFrame({"feature": TAKEN}) if features is None else features}
    config = {"localisation": tiny.SMALL["localisation"] | {"format": "plain", "raw": True, "held_out": 2}}
    run = ic.audit(subject, "localisation", data=data, config=config, out=tmp_path / "run")
    trials = run.trials().query("stage.str.endswith('output-change') and vector == 'own'")
    edits = pd.read_parquet(tmp_path / "run" / "trials").set_index("key")["edits"][trials["key"]]
    return {int(name): (each["layer"], each["vector"]) for name, (each,) in zip(trials["unit"], edits, strict=True)}


LAYOUTS = {
    "sae-lens 6": lambda home: sae_lens(
        home / "a", metadata={"hook_name": "blocks.2.hook_resid_post", "model_name": "gemma-2-2b"}
    ),
    "sae-lens, a block's input": lambda home: sae_lens(home / "layer_3", hook_point="blocks.3.hook_resid_pre"),
    "sae-lens, on transformers": lambda home: sae_lens(home / "a", hook_name="model.layers.2"),
    "Gemma Scope": lambda home: gemma_scope(home / "gemma-scope-2b-pt-res/layer_2/width_16k/average_l0_71"),
    "by its file": lambda home: gemma_scope(home / "layer_2", save=np.savez_compressed) / "params.npz",
    "saved by column": lambda home: gemma_scope(home / "layer_2", np.asfortranarray(DECODER)),
    "Gemma Scope 2": lambda home: gemma_scope_2(home / "a", hf_hook_point_in="model.layers.2.output"),
    "Gemma Scope 2, bare": lambda home: gemma_scope_2(home / "resid_post/layer_2_width_16k_l0_small"),
}


@pytest.mark.usefixtures("bare_page")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rows_that_are_named_are_injected_at_the_sae_s_layer(gemma, tmp_path, layout):
    found = injected(gemma, LAYOUTS[layout](tmp_path), tmp_path)
    assert found.keys() == set(TAKEN)
    assert all(layer == 2 and np.array_equal(vector, DECODER[number]) for number, (layer, vector) in found.items())


@pytest.mark.usefixtures("bare_page")
def test_a_folder_on_the_hub_and_a_plain_list_of_numbers(gemma, tmp_path, monkeypatch):
    home, commit = tmp_path / "models--google--gemma-scope-2b-pt-res", "a" * 40
    gemma_scope(home / "snapshots" / commit / "layer_2/width_16k")
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(commit)
    for name, value in (("HF_HUB_CACHE", str(tmp_path)), ("HF_HUB_OFFLINE", True)):
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    (listed := tmp_path / "features.txt").write_text("\n".join(map(str, TAKEN)))
    assert injected(gemma, "hf://google/gemma-scope-2b-pt-res/layer_2/width_16k", tmp_path, listed).keys() == set(TAKEN)
    with pytest.raises(ic.InputError, match="it is not downloaded"):
        injected(gemma, "hf://google/gemma-scope-2b-pt-res/layer_2", tmp_path, listed)


@pytest.mark.parametrize(
    ("make", "features", "message"),
    [
        (lambda home: gemma_scope(home / "layer_2", DECODER[:, :16]), TAKEN, "has 16 entries"),
        (lambda home: gemma_scope(home / "layer_9"), TAKEN, "is for layer 9"),
        (lambda home: gemma_scope(home / "gemma-scope-9b-pt-res/layer_2"), TAKEN, "made for 'gemma-2-9b'"),
        (lambda home: gemma_scope_2(home / "gemma-scope-2-1b-it/layer_2"), TAKEN, "made for 'gemma-3-1b'"),
        (lambda home: sae_lens(home / "a", hook_name="model.layers.2", model_name="gpt2-small"), TAKEN, "made for"),
        (lambda home: gemma_scope(home / "gemma-scope-2b-pt-mlp/layer_2"), TAKEN, "not a block's output"),
        (lambda home: gemma_scope_2(home / "transcoder/layer_2"), TAKEN, "not a block's output"),
        (lambda home: sae_lens(home / "a", hook_name="blocks.2.hook_mlp_out"), TAKEN, "not a block's output"),
        (lambda home: sae_lens(home / "a", hook_name="blocks.0.hook_resid_pre"), TAKEN, "not a block's output"),
        (lambda home: gemma_scope(home / "a"), TAKEN, "Nothing gives the layer"),
        (lambda home: gemma_scope(home / "layer_2"), [1, 2, 3, 50], "no feature 50"),
        (lambda home: gemma_scope(home / "layer_2"), [1, 2, 3, -1], "row 4"),
        (lambda home: gemma_scope(home / "layer_2"), None, "List the features"),
    ],
)
def test_an_sae_that_does_not_fit_is_refused_before_any_trial(gemma, tmp_path, make, features, message):
    data = {"vectors": make(tmp_path)} | ({"concepts": pd.DataFrame({"feature": features})} if features else {})
    with pytest.raises(ic.InputError, match=message):
        ic.audit(gemma, "steering", data=data, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
