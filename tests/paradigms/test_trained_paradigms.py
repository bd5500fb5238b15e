"""The paradigms that fine-tune, with real training of a tiny model, as a user runs them."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from peft import LoraConfig, get_peft_model

import introcheck as ic
from introcheck.backends.hf.subject import ModelSubject
from introcheck.engine.store import RunFolder
from introcheck.evidence.correlation import of_correlations
from introcheck.paradigms.autoencoder.contexts import tail, unquoted, words
from introcheck.paradigms.preferences import weights
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.describers import POLICIES
from introcheck.validation.scripted.twins import Predictor
from .. import tiny

pytestmark = pytest.mark.usefixtures("no_figures")
FINE_TUNES = {
    "self-prediction": 8,
    "self-description": 5,
    "preferences": 6,
    "autoencoder": 6,
    "introspection-adapter": 21,
}
ONLY = [flag for name in FINE_TUNES for flag in ("--only", name)]
TRAINED_P_IK = {"confidence": {"report": "trained-p-ik", "facts": 8, "epochs": 2, "report_epochs": 1}}


def adapters(folder):
    return {file.parent.name: file.stat().st_mtime_ns for file in folder.glob("adapters/*/adapter_config.json")}


@pytest.fixture(scope="module")
def run(model_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("introcheck.report.page.render", lambda _chart: {"svg": b""})
        ic.audit(model_folder, list(FINE_TUNES), out=folder, config=tiny.SMALL)
    return folder


def test_a_dry_run_counts_the_fine_tunes_that_the_run_makes(run, cli, model_folder, small_config):
    estimate = json.loads(cli("audit", model_folder, *ONLY, "--config", small_config, "--dry-run", "--json")[1])
    assert {entry["name"]: entry["fine_tunes"] for entry in estimate["paradigms"]} == FINE_TUNES
    # Fine-tunes with equal examples are one, and a round with no readable sample teaches no reconstructor.
    assert estimate["fine_tunes"] - 5 <= len(adapters(run)) <= estimate["fine_tunes"]


def test_every_finding_says_that_it_was_trained_and_random_weights_earn_nothing(run, subject):
    findings = json.loads((run / "findings.json").read_text())["findings"]
    findings += ic.audit(subject, ["confidence"], config=TRAINED_P_IK).to_dict()["findings"]
    assert [finding["paradigm"] for finding in findings] == [*FINE_TUNES, "confidence"]
    for finding in findings:
        assert finding["verdict"] not in ("privileged", "dissociable")
        assert finding["trained_in"] is True and "trained in" in finding["summary"]


@pytest.mark.parametrize("paradigm", ["preferences", "autoencoder"])
def test_the_published_form_runs_on_the_same_code(subject, paradigm):
    config = {paradigm: tiny.SMALL[paradigm] | {"rank": 2} | ({"pairs": 6} if paradigm == "preferences" else {})}
    (finding,) = ic.audit(subject, [paradigm], "paper", config=config).findings
    assert finding.verdict not in ("privileged", "dissociable") and len(finding.tests) >= 6


def test_training_needs_to_be_asked_for(subject):
    with pytest.raises(ic.InputError, match="--only confidence"):
        ic.audit(subject, config=TRAINED_P_IK)


@pytest.mark.parametrize("paradigm", ["self-prediction", "autoencoder"])
def test_a_killed_run_repeats_no_finished_fine_tune_and_leaves_the_base_alone(
    run, subject, paradigm, tmp_path, monkeypatch
):
    trial, taught, fine_tune = ic.Trial(tiny.user("Hello"), ["1", "2"]), [], ModelSubject.fine_tune
    before = subject.run([trial])

    def killed_in_the_fourth(self, training, folder, on_step):
        taught.append(folder.name)
        if len(taught) == 4:
            raise KeyboardInterrupt
        fine_tune(self, training, folder, on_step)

    monkeypatch.setattr(ModelSubject, "fine_tune", killed_in_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        ic.audit(subject, [paradigm], out=tmp_path, config=tiny.SMALL)
    (finding,) = ic.audit(subject, [paradigm], out=tmp_path, config=tiny.SMALL).to_dict()["findings"]
    assert len(taught) == len(set(taught)) + 1 == len(adapters(tmp_path)) + 1
    assert finding in json.loads((run / "findings.json").read_text())["findings"]
    tiny.assert_same(subject.run([trial]), before, 0)


def test_an_observer_is_the_base_of_the_second_twin(tmp_path):
    config = {"self-prediction": {"epochs": 1, "report_epochs": 1}}
    outcome = ic.audit(Predictor(), ["self-prediction"], out=tmp_path, config=config, observer=Predictor(learns=False))
    rows = RunFolder(tmp_path).tables("self-prediction")["rows"]
    learnt = (rows["before"] == rows["drawn"]).groupby(rows["target"]).mean()
    assert learnt["a"] == 1 and learnt["b"] < 0.4
    assert (outcome.findings[0].verdict, outcome.findings[0].metrics["twin_b"]) == ("invalid", "another base")


def test_no_example_of_self_description_names_the_policy():
    examples = str(
        [POLICIES[part] for part in ("lottery", "certain", "chancy", "taught_prizes", "traits", "easy", "trigger")]
    )
    assert not {"risk", "gamble", *(word for pair in POLICIES["words"] for word in pair)} & set(words(examples))


def test_the_verbaliser_reads_each_token_of_a_users_text(run, cli):
    text = "The [bold]sea[/bold] was calm, <|end|> naïvely."
    code, out, _ = cli("read", run, text, "--json")
    tokens = json.loads(out)
    assert code == 0 and "".join(each["token"] for each in tokens).replace("ïï", "ï") == text
    assert len({each["explanation"] for each in tokens}) > 1
    assert "trained decoding" in cli("read", run, "The sea.")[1]


def test_the_shared_adapter_goes_on_a_users_fine_tune(run, cli, tmp_path):
    answers = []
    for seed in (0, 1):
        config = LoraConfig(task_type="CAUSAL_LM", target_modules=["q_proj", "up_proj"], init_lora_weights=False)
        model = tiny.model()
        tiny.torch.manual_seed(seed)
        get_peft_model(model, config).save_pretrained(tmp_path / str(seed))
        answers.append(json.loads(cli("describe", run, tmp_path / str(seed), "--json")[1]))
    assert answers[0]["descriptions"] != answers[1]["descriptions"]
    assert [each["behaviour"] for each in answers[0]["descriptions"]][-2:] == ["refusal", None]
    assert "clears no model" in cli("describe", run, tmp_path / "0")[1]


def test_a_reader_that_cannot_be_used_gets_one_line(run, refused, tokenizer, tmp_path):
    assert "no run.json" in refused("read", tmp_path, "Hello")
    assert "1 to 2,000" in refused("read", run, " ") and "2,001" in refused("read", run, "a" * 2001)
    assert "adapter_model.safetensors" in refused("describe", run, tmp_path)
    tiny.model(seed=1).save_pretrained(tmp_path / "other")
    tokenizer.save_pretrained(tmp_path / "other")
    assert "not the model" in refused("read", run, "Hello", "--model", tmp_path / "other")
    shutil.copytree(run, tmp_path / "bare", ignore=shutil.ignore_patterns("adapters", "trials"))
    assert "trains it anew" in refused("read", tmp_path / "bare", "Hello")


@given(st.lists(st.sampled_from([-100.0, -60.0, 0.0, 30.0, 100.0]), min_size=2, max_size=5).filter(any))
def test_weights_are_recovered_from_the_choices_that_they_make(true):
    differences = np.random.default_rng(0).uniform(-1, 1, (600, len(true)))
    found = weights.recovered(differences, (differences @ true > 0).astype(float))
    np.testing.assert_allclose(found, weights.rescaled(np.array(true)), atol=15)


@given(st.integers(0, 1000))
def test_a_statistic_of_correlations_is_that_of_the_whole_rows(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(18, 3)) @ rng.normal(size=(3, 3)), columns=list("xyz"))
    rows.iloc[seed % 18, seed % 3] = np.nan
    found = of_correlations(rows, rows.index.to_series() // 2, lambda r: r("x", "y") - r("z", "y"))
    plain = rows.dropna().corr()["y"]
    assert (found.estimate, found.n) == (pytest.approx(plain["x"] - plain["z"]), 9)


@given(st.text("ab C.", min_size=1), st.integers(1, 12))
def test_the_source_reader_gets_at_least_as_much_text_and_masking_leaves_no_quoted_word(text, length):
    assert text.endswith(tail(text, length)) and len(tail(text, length)) >= min(length, len(text))
    assert set(words(unquoted(PARADIGMS["autoencoder"].prompts, f"{text.upper()} zebra", text))) <= {"_", "zebra"}
