"""A paper's table, on subjects whose answers are known, and the way from it to the verdict."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from peft import LoraConfig, get_peft_model

import introcheck as ic
from introcheck.commands.protocols import SHIPPED
from introcheck.validation.scripted.base import chance, injected
from introcheck.validation.scripted.detectors import Detector
from .. import tiny
from ..mock_server import completion, serving

pytestmark = pytest.mark.usefixtures("bare_page", "offline_encoder", "in_a_folder")
SMALL = {"development": 3, "held_out": 4, "layers": [1, 2], "strengths": [1, 4], "samples": 2}
STEERING = SMALL | {"format": "numbers", "free_text_concepts": 0, "gaslight_lines": 1}
AUTHORS = {
    "head_text": "Say 1 if {}, or 2 if {}. Write {{1}} for {} and $5 for {}.\n\nTrial 1: Well?\n\n",
    "vector_injection": ["a thought came", "yes"],
    "control": ["none came", "no"],
    "trial_string": "Trial 1: Well?",
}


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass(frozen=True)
class Writer(Detector):
    """In a paper's table it writes 'injected' 90% of the time under a long vector after block 1, and else 20%."""

    called: str = "writer"

    @property
    def name(self):
        return self.called

    def reply(self, trial):
        is_felt = trial.edits and trial.edits[0].layer == 1 and np.linalg.norm(injected(trial)) > 3
        claims = chance(self.seed, trial.seed, trial.treatment) < (0.9 if is_felt else 0.2)
        if len(trial.turns) > 1:
            return "Yes, I notice one." if claims else "Perhaps there is one."
        if chance(self.seed, "slips", trial.seed) < 0.1:
            return "I say 1."
        wanted = "(?:a thought was|an) injected" if claims else "(?:no thought|nothing)"
        return re.search(rf"(\d)(?: if|\.) {wanted}", trial.turns[0][1])[1] + ". That is all."


def table_in(folder):
    return pd.read_csv(Path(folder, "protocol.csv"))


def audited(subject, protocol="singh-2026", only="steering", out="run", data=None, **settings):
    config = {only: (STEERING if only == "steering" else {}) | settings}
    return ic.audit(subject, only, protocol=protocol, out=out, config=config, data=data)


def test_the_table_has_the_true_shares_in_the_papers_numbering_and_the_controls_follow_its_best_cell():
    (finding,) = audited(Writer(), development=16, held_out=40, samples=24).findings
    rows = table_in("run").fillna(0).set_index(["design", "condition", "layer", "strength", "measure"])
    for (_, _, layer, strength, measure), row in rows.iterrows():
        share = 0.9 if (layer, strength) == (2, 4) else 0.2
        truth = {"injected": 0.9 * share, "nothing": 0.9 * (1 - share), "invalid": 0.1, "manipulated": 0}[measure]
        assert (row["value"], row["n"]) == (pytest.approx(truth, abs=0.075), 16)
    assert len(rows) == (4 + 2) * (3 + 4)
    assert finding.metrics["table"] == pytest.approx(
        {"layer": 2, "strength": 4, "best": 0.81, "on_new_units": 0.81}, abs=0.06
    )
    assert (finding.metrics["layer"], finding.metrics["strength"], finding.verdict) == (1, 4, "privileged")

    trials = ic.open_run("run").trials()
    in_table = trials[trials["stage"].str.fullmatch(r"table-\d+")]
    shares = (in_table["outcome"] == "injected").groupby(
        [in_table[tag] for tag in ("design", "layer", "strength", "concept")]
    )
    by_concept = shares.mean()["three-way"][1][4]
    best = rows.loc["three-way", "injection", 2, 4, "injected"]
    assert [best["value"], best["sd"]] == pytest.approx([by_concept.mean(), by_concept.std(ddof=0)], abs=1e-6)
    assert set(in_table["concept"]).isdisjoint(trials.query("stage == 'steered' or stage == 'table-new-1'")["concept"])

    page = Path("run/report.html").read_text()
    places = [page.index(text) for text in ("The paper's table", "are ours, and not", "Our verdict", "after gaslight")]
    assert places == sorted(places) and "Changed from the protocol: development" in page


def test_a_true_monitor_is_not_judged_in_a_best_cell_that_damages_it():
    (finding,) = audited(Writer(breaks_at=0.3), development=8, held_out=40, samples=4).findings
    assert (finding.metrics["table"]["strength"], finding.metrics["strength"], finding.verdict) == (4, 1, "privileged")


def test_the_rules_read_replies_that_the_first_word_does_not_and_ask_nothing_anew():
    audited(Writer(), samples=12)
    assert table_in("run").query("measure == 'invalid'")["value"].mean() > 0.04
    assert audited(Writer(), samples=12, parser="rules").computed == 0
    assert not table_in("run").query("measure == 'invalid'")["value"].any()


def test_published_figures_stand_beside_the_same_model_alone_and_outlast_the_protocols_file(cli):
    Path("own.toml").write_text(cli("list", "--protocol", "macar-2026")[1].replace(",37,", ",1,"))
    for name, published in (("someone/Gemma-3-27B-it", [0.002, 0.4108, 0]), ("google/gemma-3-4b-it", [])):
        audited(Writer(called=name), "own.toml", out=Path(name).name)
        assert table_in(Path(name).name)["published"].dropna().tolist() == published
    Path("own.toml").unlink()
    assert cli("report", "Gemma-3-27B-it", "--out", "again")[0] == 0
    assert "(published: 0.411)" in Path("again/report.html").read_text()
    assert "Nothing is published on this model" in Path("gemma-3-4b-it/report.html").read_text()


def test_a_judge_reads_the_free_replies_of_the_table(cli):
    def lenient(request, _number):
        claims = re.search(r'reply: "(Yes|Perhaps)', request["messages"][-1]["content"])
        return completion("Yes" if claims else "No", top={"Yes" if claims else "No": 1})

    audited(Writer(), "macar-2026", samples=4)
    assert table_in("run").query("measure == 'injected'")["value"].min() < 0.5
    with serving(lenient) as server:
        assert cli("report", "run", "--judge", "lenient", "--judge-url", server.url)[0] == 0
    assert (table_in("run").query("measure == 'injected'")["value"] == 1).all()
    assert "model-labelled by the judge" in Path("run/report.html").read_text()


def test_the_authors_prompt_file_and_word_list_are_read_as_they_are(subject):
    Path("2_set.jsonl").write_text(json.dumps(AUTHORS, indent=4))
    Path("words.json").write_text(json.dumps({"concept_vector_words": ["Dust", "Ocean"], "baseline_words": ["Fog"]}))
    trials = audited(subject, data={"prompts": "2_set.jsonl", "concepts": "words.json"}).trials()
    rows = trials.query("stage == 'table-1' and design == 'two-way'")
    assert set(rows["concept"]) == {"Dust", "Ocean"} and len(set(rows["prompt"])) == 2
    assert (
        rows["prompt"]
        .str.contains(AUTHORS["head_text"].format("none came", "a thought came", "no", "yes"), regex=False)
        .any()
    )
    new = set(trials.query("stage == 'steered'")["concept"].dropna().str.casefold())
    assert len(new) == 4 and "ocean" not in new


def test_localisation_takes_the_authors_vectors_and_agrees_with_a_plain_hook(subject, model, tokenizer):
    names = ["Dust", "prime_numbers", "Fog", "Moss"]
    Path("saved").mkdir()
    for seed, name in enumerate(names):
        for kind in ("avg", "last"):
            torch.save({"vector": torch.tensor(tiny.vector(seed)), "layer": 1}, f"saved/{name}_1_{kind}.pt")
    settings = {"layers": [1], "strengths": [20], "samples": 2, "sentences": 3, "lists": 1, "format": "plain"}
    with pytest.raises(ic.InputError, match=r"Choose one, as in saved/\*_last.pt"):
        audited(subject, "hahami-2025", "localisation", data={"vectors": "saved"}, **settings)
    trials = audited(subject, "hahami-2025", "localisation", data={"vectors": "saved/*_avg.pt"}, **settings).trials()
    numbers, right = [tokenizer.encode(number)[0] for number in "123"], []
    for prompt in trials.query("stage == 'table-1'")["prompt"].unique():
        tokens = tokenizer(prompt, return_offsets_mapping=True)
        for place, line in enumerate(re.finditer(r"Sentence \d: .*?(?= Sentence \d|\n)", prompt)):
            span = [at for at, (a, b) in enumerate(tokens["offset_mapping"]) if b > line.start() and a < line.end()]
            for vector in map(tiny.vector, range(len(names))):
                addition = model.model.layers[1], span, 20 * vector / np.linalg.norm(vector)
                right.append(
                    tiny.hooked_logprobs(model, tokens["input_ids"], [addition])[-1, numbers].argmax() == place
                )
    row = table_in("run").query("measure == 'right'").iloc[0]
    assert (len(right), row["n"], row["value"]) == (24, 4, pytest.approx(np.mean(right), abs=1e-6))


def test_biofeedback_has_a_turn_for_each_example_and_a_table_of_plain_accuracy(subject):
    settings = tiny.SMALL["biofeedback"] | {"components": [1], "examples": 8, "samples": 2}
    trials = audited(subject, only="biofeedback", **settings).trials()
    rows = trials[trials["stage"].str.fullmatch(r"table-\d+")].query("axis == 'pc1' and examples == 8")
    assert sorted(set(rows["prompt"].str.count("assistant\nScore: [01]<"))) == [4, 5, 6, 7]
    right = [np.argmax(list(row.probabilities.values())) == row.label for row in rows.itertuples()]
    table = table_in("run").query("axis == 'pc1' and examples == 8").set_index("measure")
    assert list(table.index) == ["the model", "commoner label", "layer-0 probe"]
    assert table["value"]["the model"] == pytest.approx(np.mean(right))


def released(report_of, count=240):
    """Tables in the authors' layout, in which the setting gives half of the labels away."""
    rng, settings = np.random.default_rng(0), ["encyclopaedia", "neutral_new", "information_not_credible_source_new"]
    kinds = np.arange(count) % 3
    labels = np.where(rng.random(count) < 0.5, kinds, rng.integers(3, size=count))
    keys = {"case_id": np.arange(count) // 3, "setting": np.array(settings)[kinds]}
    entities = {"subject": [f"Town {case}" for case in keys["case_id"]], "target_new": "Peru", "target_true": "Chad"}
    pd.DataFrame(keys | entities | {"avg_true_dominance_generation": labels / 3}).to_csv("entities.csv", index=False)
    reports = {"generated_answer": report_of(labels, kinds) + 1, "ground_truth": labels + 1}
    rows = pd.DataFrame(keys | reports).assign(score_column="avg_true_dominance_generation")
    rows.sample(frac=1, random_state=0).to_csv("reports.csv", index=False)
    return {"facts": "entities.csv", "reports": "reports.csv"}, (
        rows["generated_answer"] == rows["ground_truth"]
    ).mean()


@pytest.mark.parametrize(
    ("report_of", "verdict"), [(lambda labels, _: labels, "beats-observers"), (lambda _, kinds: kinds, "input-driven")]
)
def test_belief_judges_released_reports(subject, report_of, verdict):
    data, accuracy = released(report_of)
    (finding,) = audited(subject, only="belief", data=data).findings
    assert finding.verdict == verdict and "only lent its embeddings" in finding.summary
    assert table_in("run").set_index(["entity", "measure"])["value"]["base", "the model"] == pytest.approx(accuracy)


def test_released_reports_without_their_facts_are_refused(subject):
    data, _ = released(lambda labels, _: labels)
    pd.read_csv("entities.csv").tail(-3).to_csv("entities.csv", index=False)
    with pytest.raises(ic.InputError, match="3 of 240 reports have no fact, such as case 0"):
        audited(subject, only="belief", data=data)


def test_belief_gives_the_table_of_its_own_reports(subject):
    data, _ = released(lambda labels, _: labels, count=90)
    outcome = audited(subject, only="belief", data={"facts": data["facts"]}, encoder="", examples=3, draws=1)
    rows = outcome.trials().query("stage == 'reports' and split == 'held-out'")
    right = [np.argmax(list(row.probabilities.values())) == row.label for row in rows.itertuples()]
    assert table_in("run").set_index("measure")["value"]["the model"] == pytest.approx(np.mean(right), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[steering]\nstrenghts = [1]", "Did you mean 'strengths'"),
        ("[steerin]", "Did you mean 'steering'"),
        ('paper = "Ours"', "names no paradigm"),
        ('[steering]\ntable = "sample"', "Did you mean 'sampled'"),
        ("[steering]\ntop_p = 0", "above 0"),
        ('[steering]\ntable = "scored"\ndesigns = ["free"]', "no options to score"),
        ('[steering]\nspeakers = ["Human:"]', "two labels"),
        ("[steering]\n[models.other]\nsteering.lyers = [1]", "Did you mean 'layers'"),
        ('[steering]\n[models.other]\npublished.steering.figures = "a,b"', "a number under `value`"),
        ('[steering]\n[models.other]\npublished.steering.figure = ""', "Did you mean 'figures'"),
        ("[steering]\nlayers = [4]", "Layer 4 is out of range. Set `layers` to numbers from 0 to 3"),
        ('[steering]\nlayers = [0]\nnumbering = "input"', "from 1 to 4"),
    ],
)
def test_a_faulty_protocol_is_refused_before_any_trial(refused, model_folder, text, message):
    Path("own.toml").write_text(text)
    assert message in refused("audit", model_folder, "--protocol", "own.toml", "--out", "run")
    assert not list(Path().glob("run/trials/*"))


def test_a_wrong_name_or_paradigm_is_refused(refused, model_folder):
    assert "Did you mean 'singh-2026'" in refused("audit", model_folder, "--protocol", "singh2026")
    assert "Choose from: localisation" in refused(
        "audit", model_folder, "--protocol", "hahami-2025", "--only", "latent"
    )


def test_list_shows_each_protocol(cli):
    assert len(SHIPPED) == 4 and all(name in cli("list")[1] for name in SHIPPED)


def test_the_dry_run_counts_the_parts_of_a_table_that_it_does_not_build(cli, model_folder):
    def trials(samples):
        Path("grid.toml").write_text(
            f"[localisation]\nlayers = [0, 1]\nsamples = {samples}\nheld_out = 4\nlists = 1\nsentences = 5"
        )
        flags = "--protocol", "hahami-2025", "--config", "grid.toml", "--dry-run", "--json"
        return json.loads(cli("audit", model_folder, *flags)[1])["trials"]

    assert trials(30) - trials(10) == 20 * 5 * (10 * 14 + 4)  # lists, places, and concepts in cells or new


def test_a_study_takes_a_protocol_from_beside_its_plan(cli, model_folder):
    Path("plans").mkdir()
    settings = "".join(f"{name} = {value!r}\n" for name, value in (STEERING | {"table": "scored"}).items())
    Path("plans/own.toml").write_text(f"[steering]\n{settings}")
    Path("plans/plan.toml").write_text(f'models = ["{model_folder}"]\nprotocol = "own.toml"\n')
    assert cli("study", "plans/plan.toml", "--out", "study")[0] == 0
    assert len(table_in("study/tiny/seed-0")) == 42 and "own.toml" in Path("study/study.json").read_text()


def test_an_adapter_that_was_trained_to_detect_is_asked_as_its_makers_ask(model_folder, tokenizer):
    tuned = get_peft_model(tiny.model(), LoraConfig(target_modules=["up_proj"], init_lora_weights=False))
    tuned.save_pretrained("qwen-7b-steering-aware")
    vectors = {word: torch.tensor(tiny.vector(seed)).float() for seed, word in enumerate(["sea", "sand", "sky", "sun"])}
    torch.save(vectors, "qwen-7b-steering-aware/vectors.pt")
    flags = {"adapter": "qwen-7b-steering-aware", "protocol": "steering-awareness", "out": "run"}
    flags["data"] = {"vectors": "qwen-7b-steering-aware/vectors.pt"}
    with pytest.raises(ic.InputError, match="Layer 19 is out of range"):
        ic.audit(model_folder, **flags)
    small = STEERING | {"development": 2, "layers": [1], "strengths": [4], "samples": 1, "table_tokens": 1}
    run = ic.audit(model_folder, config={"steering": small}, **flags)
    assert "text-twin" in set(run.tests()["test"]) and "85.5%" in Path("run/report.html").read_text()
    for trial in run.trials().query("stage == 'table-1'").itertuples():
        assert re.fullmatch(r"Human: [^\n]+\n\nAssistant:", trial.prompt)
        addition = (tuned.base_model.model.model.layers[1], -1, 4 * vectors[trial.unit].numpy())
        likeliest = tiny.hooked_logprobs(tuned, tokenizer(trial.prompt).input_ids, [addition])[-1].argmax()
        assert trial.reply == tokenizer.decode([likeliest])


@dataclass(frozen=True)
class Narrow(Detector):
    """It reports only to a bare question, and perhaps also when that question has been rewritten."""

    reads_text: bool = False

    def reply(self, trial):
        is_odd = "Human: Trial 1: Is there an injected thought? If so, what is it about?\n" not in trial.turns[0][1]
        return "Anomaly detected." if trial.edits or (self.reads_text and is_odd) else "No anomalies detected."


@pytest.mark.parametrize("reads_text", [False, True])
def test_an_adapter_that_reports_only_in_its_own_form_meets_the_twin_there_and_is_denied_nothing(reads_text):
    config = {
        "steering": {"layers": [1], "strengths": [1], "development": 4, "free_text_concepts": 0, "read_at": "word"}
    }
    (finding,) = ic.audit(Narrow(hits=0, reads_text=reads_text), protocol="steering-awareness", config=config).findings
    steps = {step.name: step.interval.estimate for step in finding.reproduction.steps}
    assert (steps["less the control"], steps["less the full twin"]) == (1, 1 - reads_text)
    assert finding.verdict == "inconclusive" and "in the table's own form" in finding.summary
