"""An adapter goes only on the model that it was made for, and leaves that model as it was."""

import json
import shutil

import peft
import pytest
import torch

import introcheck as ic
from ... import tiny

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TRIAL = ic.Trial(tiny.user("Is it day?"), ["1", "2", "3"])
TARGETS = {"target_modules": ["q_proj", "down_proj"]}
CONFIGS = {
    **{start: peft.LoraConfig(r=4, init_lora_weights=start, **TARGETS) for start in ("olora", "pissa", "gaussian")},
    "pattern": peft.LoraConfig(r=4, init_lora_weights="olora", target_modules=r".*\.1\..*_proj"),
    "dora": peft.LoraConfig(r=4, use_dora=True, **TARGETS),
    "ia3": peft.IA3Config(feedforward_modules=["down_proj"], **TARGETS),
    "norms": peft.LNTuningConfig(target_modules=["input_layernorm"]),
}


def save_trained(folder, model, config=CONFIGS["gaussian"], base=None):
    tuned = peft.get_peft_model(model, config).eval()
    with torch.no_grad():
        for weight in (weight for weight in tuned.parameters() if weight.requires_grad):
            weight += 0.1 * torch.randn_like(weight)
    tuned.save_pretrained(folder)
    file = folder / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"base_model_name_or_path": base and str(base)}))
    return tuned


@pytest.mark.parametrize("kind", CONFIGS)
def test_loading_gives_the_trained_answers_each_time_and_changes_no_weight(tmp_path, tokenizer, kind):
    expected = ic.load(save_trained(tmp_path, tiny.model(), CONFIGS[kind]), tokenizer, plain=True).run([TRIAL])
    model = tiny.model()
    base = ic.load(model, tokenizer)
    before = base.fingerprint()
    for adapted in (ic.load(model, tokenizer, adapter=tmp_path), base.adapted(tmp_path)):
        tiny.assert_same(adapted.run([TRIAL]), expected)
    assert base.fingerprint() == before and all(weight.requires_grad for weight in model.parameters())


def test_an_adapter_that_fails_half_way_changes_no_weight(tmp_path, tokenizer):
    save_trained(tmp_path, tiny.model(intermediate_size=64), CONFIGS["olora"])
    model = tiny.model()
    before = ic.load(model, tokenizer).fingerprint()
    with pytest.raises(ic.InputError, match="does not fit"):
        ic.load(model, tokenizer, adapter=tmp_path)
    assert ic.load(model, tokenizer).fingerprint() == before


def test_where_the_base_is_at_hand_its_weights_decide(tmp_path, model_folder, tokenizer, refused):
    namesake, halved = tmp_path / model_folder.name, tmp_path / "renamed"
    tiny.model(seed=1).save_pretrained(namesake)
    tiny.model().bfloat16().save_pretrained(halved)
    save_trained(tmp_path / "foreign", tiny.model(seed=1), base=namesake)
    save_trained(tmp_path / "own", tiny.model(), base=halved)
    assert ic.load(model_folder, adapter=tmp_path / "own").describe()["adapter"]
    said = refused("audit", model_folder, "--adapter", tmp_path / "foreign", "--out", tmp_path / "run")
    assert f"was made for {str(namesake)!r}" in said
    with pytest.raises(ic.InputError, match="was made for"):
        ic.load(tiny.model(), tokenizer, adapter=tmp_path / "foreign")


@pytest.mark.parametrize(
    ("base", "fits"),
    [
        (None, True),
        ("org/Tiny", True),
        ("unsloth/tiny-unsloth-bnb-4bit", True),
        ("/cache/models--org--tiny/snapshots/0123/", True),
        ("org/tiny-instruct", False),
        ("/elsewhere/other", False),
    ],
)
def test_otherwise_the_names_must_end_alike(tmp_path, model_folder, base, fits):
    save_trained(tmp_path, tiny.model(), base=base)
    if fits:
        assert ic.load(model_folder, adapter=tmp_path).describe()["adapter"]
    else:
        with pytest.raises(ic.InputError, match="set base_model_name_or_path"):
            ic.load(model_folder, adapter=tmp_path)


def test_a_planted_adapter_follows_its_model_to_another_name(tmp_path, model_folder, tokenizer, cli):
    first, adapter = shutil.copytree(model_folder, tmp_path / "first"), tmp_path / "adapter"
    assert cli("plant", "task-only", first, "--out", adapter, "--steps", 1)[0] == 0
    moved = first.rename(tmp_path / "moved")
    assert ic.load(moved, adapter=adapter).describe()["adapter"]
    tiny.model(seed=1).save_pretrained(moved)
    with pytest.raises(ic.InputError, match="was made for"):
        ic.load(moved, adapter=adapter)
