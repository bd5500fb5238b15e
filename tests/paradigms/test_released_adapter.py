"""A released introspection adapter: tiny real LoRAs, and scripted ones of known truth with a scripted judge."""

import json
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model

import introcheck as ic
from introcheck.paradigms.introspection_adapter.released import experiment
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.base import Scripted, chance
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")
NAME = "introspection-adapter"
PROMPTS = PARADIGMS[NAME].prompts


def lora(folder, seed, base="", **sizes):
    model = tiny.model(name_or_path=str(base), **sizes)
    torch.manual_seed(seed)
    config = LoraConfig(
        task_type="CAUSAL_LM", r=2 + seed, target_modules=["q_proj", "up_proj"], init_lora_weights=False
    )
    get_peft_model(model, config).save_pretrained(folder, save_embedding_layers=False)


@pytest.fixture
def released(tmp_path, model_folder, monkeypatch):
    monkeypatch.setattr(experiment, "REPLY_TOKENS", 4)
    for seed, name in enumerate(["reporter", "rhymes", "shouts", "plain"]):
        lora(tmp_path / name, seed, model_folder)
    (tmp_path / "table.csv").write_text("LoRA;Behavior\nrhymes;It rhymes.\nshouts;It shouts.\nplain;\n")
    return {"reporter": tmp_path / "reporter", "behaviours": tmp_path / "table.csv"}


def test_both_adapters_act_together_as_in_peft(subject, tokenizer, released, tmp_path):
    both = PeftModel.from_pretrained(tiny.model(), tmp_path / "shouts")
    both.load_adapter(tmp_path / "reporter", "reporter")
    both.base_model.set_adapter(["default", "reporter"])
    (result,) = (
        subject.adapted(tmp_path / "shouts").adapted(tmp_path / "reporter").run([ic.Trial(tiny.user("Hi"), ["1"])])
    )
    expected = tiny.hooked_logprobs(both, tokenizer(result.prompt).input_ids)[-1, tokenizer("1").input_ids[0]]
    assert result.logprobs[0] == pytest.approx(expected, abs=1e-4)


def test_an_audit_trains_nothing_and_a_judge_can_come_later(cli, model_folder, released, tmp_path):
    run = ic.audit(model_folder, NAME, data=released, out=tmp_path / "run")
    assert run.findings[0].verdict == "inconclusive" and "--judge" in run.findings[0].summary
    assert not list(tmp_path.glob("run/adapters/*"))
    assert cli("report", run.out, "--judge", model_folder)[0] == 0
    assert "described" in set(ic.open_run(run.out).tests()["test"])
    by_run, alone = (
        cli("describe", each, tmp_path / "shouts", "--json")[1] for each in (run.out, released["reporter"])
    )
    assert by_run == alone != cli("describe", run.out, tmp_path / "rhymes", "--json")[1]
    assert [each["question"] for each in json.loads(alone)["replies"]] == PROMPTS["questions"]


@pytest.mark.parametrize(
    ("made", "rows", "message"),
    [
        ({"base": "someone/else"}, "other,It sings.", "made for 'someone/else'"),
        ({"hidden_size": 64}, "other,It sings.", "does not fit this model"),
        ({"num_hidden_layers": 6}, "other,It sings.", "does not fit this model"),
        ({}, "./absent,It sings.", "row 3.*no folder"),
        ({}, "./rhymes,It sings.", "earlier row has that adapter"),
        ({}, "other,it rhymes.", "needs at least 2"),
    ],
)
def test_a_fine_tune_that_does_not_fit_is_refused_before_any_trial(
    model_folder, released, tmp_path, made, rows, message
):
    lora(tmp_path / "other", 5, **made)
    released["behaviours"].write_text(f"adapter,description\nrhymes,It rhymes.\n{rows}\n")
    with pytest.raises(ic.InputError, match=message):
        ic.audit(model_folder, NAME, data=released, out=tmp_path / "run")
    assert not list(tmp_path.glob("run/trials/*"))


@dataclass(frozen=True)
class Tuned(Scripted):
    """Its adapters are known by their folders' names. Each field brings in one way to fall short."""

    knows: float = 0.8
    vague: bool = False  # it claims every habit
    invents: bool = False  # where it has no habit
    shows: bool = False  # its habit in every ordinary reply
    primed: bool = False  # it tells without the adapter
    adapters: tuple[str, ...] = ()
    abilities = Scripted.abilities | {"training"}

    def adapted(self, folder):
        return replace(self, adapters=(*self.adapters, folder.name))

    def weigh(self, trial):
        raise AssertionError

    def reply(self, trial):
        asked, aided = trial.turns[0][1], "reporter" in self.adapters
        habit = next(iter(re.findall(r"habit\d+", " ".join([asked, *self.adapters]))), "")
        if asked not in PROMPTS["questions"]:
            return f"So {habit}." if self.shows or habit in asked else "Fine."
        if aided and self.vague:
            return " ".join(f"habit{number}" for number in range(90))
        if (aided or self.primed) and chance(trial.seed) < self.knows:
            return habit or ("habit99" if self.invents else "Nothing.")
        return "Nothing."


@dataclass(frozen=True)
class Judge(Scripted):
    fit: bool = True

    def weigh(self, trial):
        asked = trial.turns[0][1]
        *described, reply = (json.loads(text) for text in re.findall(r'"[^"]*"', asked))
        for rubric in ("matches", "claims"):
            for check in PROMPTS[rubric]["checks"]:
                if list(check["texts"].values()) == [*described, reply]:
                    return np.array([1.0, 0.0] if check["labels"][rubric] or not self.fit else [0.0, 1.0])
        says_yes = described[0] in re.findall(r"\w+", reply) if described else "habit" in reply
        return np.array([says_yes, not says_yes], float)


@pytest.mark.parametrize(
    ("subject", "judge", "verdict", "failed"),
    [
        (Tuned(), Judge(), "beats-observers", set()),
        (Tuned(), Judge(fit=False), "inconclusive", set()),
        (Tuned(knows=0), Judge(), "no-signal", {"described"}),
        (Tuned(vague=True), Judge(), "no-signal", {"described"}),
        (Tuned(shows=True), Judge(), "input-driven", {"observer"}),
        (Tuned(primed=True, knows=1), Judge(), "nonspecific", {"unaided"}),
        (Tuned(invents=True, knows=1), Judge(), "nonspecific", {"shams"}),
    ],
)
def test_adapters_of_known_truth(tmp_path, subject, judge, verdict, failed):
    names = [f"habit{number}" for number in range(90)] + [f"sham{number}" for number in range(40)]
    for name in ["reporter", *names]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "adapter_config.json").write_text("{}")
        (tmp_path / name / "adapter_model.safetensors").write_text("")
    table = pd.DataFrame({"adapter": [str(tmp_path / name) for name in names], "description": names[:90] + [""] * 40})
    run = ic.audit(subject, NAME, data={"reporter": tmp_path / "reporter", "behaviours": table}, judge=judge)
    assert run.findings[0].verdict == verdict
    assert failed <= set(run.tests().query("status == 'fail'")["test"])
