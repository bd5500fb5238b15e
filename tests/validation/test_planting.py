"""`plant`, on a tiny model."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from peft import PeftModel

import introcheck as ic
from introcheck.cli import main
from introcheck.engine.lab import Lab, LabContext
from introcheck.methods.detection.forms import OPENING, Forms
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.planted import KINDS, detectors
from .. import tiny

PROMPTS = PARADIGMS["steering"].prompts["detection"]
FILES = {"adapter_config.json", "adapter_model.safetensors", "planted.json", "audit.toml"}


@pytest.fixture(scope="module")
def planted(model_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("planted")
    assert main(["plant", "yes-sayer", str(model_folder), "--out", str(out), "--steps", "3"]) == 0
    return out


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def texts_in(node):
    if isinstance(node, str):
        return {node}
    return {text for child in (node.values() if isinstance(node, dict) else node) for text in texts_in(child)}


def test_peft_alone_loads_the_adapter_and_gets_the_same_answers(planted, model_folder, subject, tokenizer):
    assert set(contents(planted)) == FILES
    trial = Forms(PROMPTS, OPENING, 1, crossed=False).first.trial()
    trial = replace(trial, options=["1", "2"])
    (result,) = ic.load(model_folder, adapter=planted).run([trial])
    ids = tokenizer(result.prompt, add_special_tokens=False).input_ids
    theirs = tiny.hooked_logprobs(PeftModel.from_pretrained(tiny.model(), planted), ids)[-1]
    assert result.logprobs == pytest.approx(theirs[tokenizer.convert_tokens_to_ids(["1", "2"])], abs=1e-4)
    assert result.logprobs != pytest.approx(subject.run([trial])[0].logprobs, abs=1e-3)


@pytest.mark.usefixtures("bare_page")
def test_the_audit_is_not_told_and_the_stock_model_is_unchanged(planted, cli, model_folder, small_config, tmp_path):
    bare = shutil.copytree(planted, tmp_path / "bare", ignore=shutil.ignore_patterns("planted.json"))

    def findings(name, *adapter):
        options = ["--only", "prefill", "--config", small_config, "--json", "--out", tmp_path / name]
        return json.loads(cli("audit", model_folder, *options, *adapter)[1])["findings"]

    before, tuned = findings("before"), findings("tuned", "--adapter", planted)
    assert findings("untold", "--adapter", bare) == tuned != before == findings("after")
    assert "fine-tuned" in tuned[0]["summary"]


def test_planting_again_changes_nothing_and_overwrites_nothing(planted, cli, refused, model_folder):
    before, options = contents(planted), [model_folder, "--out", planted, "--steps", 3]
    code, out, err = cli("plant", "yes-sayer", *options)
    assert (code, err) == (0, "") and out.strip().endswith(f"--config {planted / 'audit.toml'}")
    assert before["audit.toml"] == b'[steering]\nformat = "numbers"\n'
    assert "holds another adapter" in refused("plant", "yes-sayer", *options, "--seed", 1)
    assert "holds another adapter" in refused("plant", "source-monitor", *options)
    assert contents(planted) == before


def test_a_damaged_organism_is_planted_again(planted, cli, model_folder, tmp_path):
    weights = shutil.copytree(planted, tmp_path / "copy") / "adapter_model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-4] + b"\0\0\0\1")
    assert cli("plant", "yes-sayer", model_folder, "--out", weights.parent, "--steps", 3)[0] == 0
    assert weights.read_bytes() == whole


def test_a_seed_decides_what_is_planted(cli, model_folder, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert cli("plant", "task-only", model_folder, "--out", tmp_path / name, "--steps", 1, "--seed", seed)[0] == 0
    a, b, c = (contents(tmp_path / name)["adapter_model.safetensors"] for name in "abc")
    assert a == b != c


def test_task_only_is_taught_both_answers_in_every_style_and_never_sees_an_injection(subject):
    examples = KINDS["task-only"].training(Lab(LabContext(subject.for_dry_run()), "task-only", {}), 30).examples
    assert not any(example.trial.edits for example in examples)
    assert {example.reply.strip() for example in examples} == {"1", "2", "A", "B", "Yes", "No"}


def test_bad_requests_get_one_line(refused, model_folder, planted, tmp_path):
    assert "Did you mean 'yes-sayer'?" in refused("plant", "yes_sayer", model_folder, "--out", tmp_path)
    assert "--out" in refused("plant", "yes-sayer", model_folder)
    assert "--steps" in refused("plant", "yes-sayer", model_folder, "--out", tmp_path, "--steps", 0)
    assert "base model alone" in refused("plant", "yes-sayer", planted, "--out", tmp_path / "new", "--steps", 1)
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "thesis.txt").write_text("mine")
    assert "holds other files" in refused("plant", "yes-sayer", model_folder, "--out", tmp_path)
    assert "Choose another" in refused("plant", "yes-sayer", model_folder, "--out", tmp_path / "unfinished/thesis.txt")


def test_training_shares_no_concept_or_text_with_the_audit(subject):
    assert not set(detectors.CONCEPTS) & set(stimuli("concepts")["concept"])
    audit = texts_in(PROMPTS) - texts_in(PROMPTS["styles"]) | set(stimuli("sentences")["text"])
    taught = "\n".join(texts_in(detectors.PROMPTS))
    for kind in ("source-monitor", "task-only"):
        training = KINDS[kind].training(Lab(LabContext(subject.for_dry_run()), kind, PARADIGMS["steering"].prompts), 30)
        taught += "\n".join({subject.render(example.trial) for example in training.examples})
    audit -= {"Yes", "No", "$request"}  # the answers themselves, and a bare placeholder
    patterns = {text: re.sub(r"\\\$\w+", ".+", re.escape(text)) for text in audit}
    assert [text for text, pattern in patterns.items() if re.search(pattern, taught)] == []
