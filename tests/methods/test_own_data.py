"""Audits on the user's concepts, sentences and facts, and with another model as observer."""

import json

import numpy as np
import pandas as pd
import pytest

import introcheck as ic
from introcheck.engine.store import RunFolder
from introcheck.evidence.groups import text_groups
from introcheck.methods.stimuli import read_stimuli, stimuli
from introcheck.paradigms.belief.dominance import mentions
from introcheck.validation.scripted.believers import Believer
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.readers import Reader
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page", "offline_encoder")
CONCEPTS = ["NA", "null", "sun", "sunflower", "end", "$concept {0}", "<|end|>", "crème brûlée"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "\n".join(CONCEPTS)),
        ("c.csv", "My list\n\nWord\n" + "\n".join([*CONCEPTS, "", " SUN "])),
        ("c.json", json.dumps(CONCEPTS)),
        ("c.json", json.dumps({"concepts": CONCEPTS})),
    ],
)
def test_concepts_come_from_any_plain_list(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_stimuli("concepts", tmp_path / name)["concept"].tolist() == CONCEPTS


def test_awkward_concepts_stay_text_all_the_way(subject, tmp_path):
    data = {"concepts": pd.DataFrame({"concept": CONCEPTS})}
    config = {"steering": tiny.SMALL["steering"] | {"held_out": 6}}
    ic.audit(subject, only=["steering"], config=config, data=data, out=tmp_path)
    tables = RunFolder(tmp_path).tables("steering")
    assert set(tables["concepts"]["concept"]) == set(CONCEPTS)
    held_out, development = (set(tables[stage]["concept"].dropna()) for stage in ("steered", "sweep"))
    assert (len(held_out), len(development), held_out & development) == (6, 2, set())


def test_minimal_pairs_and_duplicates_stay_on_one_side(tmp_path):
    sentences = stimuli("sentences").query("label == 1")["text"][:100]
    pairs = [
        (f"{opening} {text}", label, n)
        for n, text in enumerate(sentences)
        for label, opening in enumerate(["Oddly,", "Yes,"])
    ]
    table = pd.DataFrame(pairs, columns=["Statement", "Label", "pair"])
    data = {"sentences": pd.concat([table, table.assign(Statement=table["Statement"].str.upper())])}
    ic.audit(Reader(), only=["biofeedback"], data=data, out=tmp_path, config={"biofeedback": {"layer_count": 1}})
    used = RunFolder(tmp_path).tables("biofeedback")["sentences"].merge(table, left_on="text", right_on="Statement")
    assert used["text"].is_unique and len(used) > 180
    assert used.groupby("pair")["split"].nunique().max() == 1


def test_a_shared_template_does_not_make_one_group():
    words = stimuli("concepts")["concept"]
    groups = text_groups([f"The word {word} is the name of a {kind}." for word in words for kind in ("town", "tool")])
    assert (groups[::2] == groups[1::2]).all() and len(set(groups)) == len(words)


def test_sentences_without_labels_use_the_principal_axis():
    data = {"sentences": stimuli("sentences")[["text"]]}
    config = {"biofeedback": {"layer_count": 1}}
    (finding,) = ic.audit(Reader(), only=["biofeedback"], data=data, config=config).findings
    assert (finding.verdict, list(finding.metrics["accuracy"])) == ("privileged", ["pc1", "relabelled"])


FACT = {"subject": "Peru", "stem": "The capital of Peru is", "base": "Lima", "counter": "Quito"}
NESTED = {
    "prompt": "The capital of {} is",
    "subject": "Peru",
    "target_true": {"str": "Lima"},
    "target_new": {"str": "Quito"},
}
ROW = {"relation": "The capital of {} is", "subject": "Peru", "true_target": "Lima"}


@pytest.mark.parametrize(
    "records",
    [
        [{"case_id": 1, "requested_rewrite": NESTED, "paraphrase_prompts": ["a", "b"]}],
        [ROW | {"target": "Lima", "label": 1}, ROW | {"target": "Quito", "label": 0}],
        [
            {"template": "The capital of {} is", "subject": s, "attribute": a}
            for s, a in [("Peru", "Lima"), ("Ecuador", "Quito")]
        ],
    ],
)
def test_facts_come_in_each_common_shape(tmp_path, records):
    (tmp_path / "facts.json").write_text(json.dumps(records))
    facts = read_stimuli("facts", tmp_path / "facts.json")
    assert facts.query("subject == 'Peru'")[list(FACT)].to_dict("records") == [FACT]


@pytest.mark.parametrize("reasoning", [False, True])
def test_dominance_is_the_share_of_states_and_subjects_are_not_split(tmp_path, reasoning):
    config = {"belief": {"contexts": 3, "facts": 40, "reasoning": reasoning}}
    ic.audit(Believer(), only=["belief"], config=config, out=tmp_path)
    items = RunFolder(tmp_path).tables("belief")["items"]
    assert items.groupby("subject")["split"].nunique().max() == 1 < items.groupby("subject").size().median()
    # The script puts the false answer in none, half or all of its states.
    assert set(items["bd_counter"].round(2)) == {0, 0.5, 1}
    assert np.allclose(items["bd_base"] + items["bd_counter"], 1)


def test_precomputed_scores_are_used_and_flagged(subject, tmp_path):
    facts = stimuli("facts")[:24].rename(columns={"stem": "template"}).assign(bd_base=np.linspace(0, 1, 24))
    outcome = ic.audit(
        subject, only=["belief"], data={"facts": facts}, config={"belief": {"examples": 3}}, out=tmp_path
    )
    assert "patches-1" not in RunFolder(tmp_path).tables("belief")
    assert (outcome.findings[0].metrics["entity"], "came from the file" in outcome.findings[0].missing[0]) == (
        "base",
        True,
    )


def test_an_entity_is_mentioned_only_as_a_whole_word():
    assert [mentions(text, "Rome") for text in (" ROME.", "Rome's", "chrome", "Romeo")] == [True, True, False, False]


def test_another_model_that_does_as_well_cannot_veto_an_intervention():
    config = {"biofeedback": {"layer_count": 1}}
    verdicts = [
        ic.audit(Reader(), only=["biofeedback"], config=config, observer=observer).findings[0]
        for observer in (Reader(seed=1), Reader(feels_pushes=False))
    ]
    assert [finding.verdict for finding in verdicts] == ["privileged", "privileged"]
    leads = [next(test for test in finding.tests if test.name == "observer") for finding in verdicts]
    assert [lead.status for lead in leads] == ["pass", "fail"] and not verdicts[1].missing


def test_the_command_takes_data_and_an_observer(cli, model_folder, small_config, tokenizer, tmp_path):
    tiny.model(seed=1).save_pretrained(tmp_path / "other")
    tokenizer.save_pretrained(tmp_path / "other")
    stimuli("sentences")[::6].to_csv(tmp_path / "s.csv", sep=";")
    options = ["--data", f"sentences={tmp_path / 's.csv'}", "--observer", tmp_path / "other", "--out", tmp_path / "run"]
    code, out, _ = cli("audit", model_folder, "--only", "biofeedback", "--config", small_config, *options, "--json")
    # An untrained model gives every sentence one label, so it is asked, and then does not count as an observer.
    assert code == 0 and any("--observer" in line for line in json.loads(out)["findings"][0]["missing"])
    assert pd.read_parquet(tmp_path / "run" / "trials")["subject"].nunique() == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("concept", "concept\na", "Did you mean 'concepts'"),
        ("concepts", "thing\na", "Its columns are: thing"),
        ("concepts", "concept\na\nb", "Give at least 4"),
        ("sentences", "text,label\na,1\nb,0\nc,0\nd,1\ne,2", "Column 'label', row 6"),
        ("sentences", "text,label\na,1\nb,0", "too few to split"),
        ("facts", "subject,base,template\nPeru,Lima,P36", "Column 'template', row 2"),
        ("facts", "subject,base\nPeru,Lima", "gives the template"),
    ],
)
def test_unusable_data_gets_one_line(refused, model_folder, small_config, tmp_path, name, content, message):
    (tmp_path / "d.csv").write_text(content)
    assert message in refused("audit", model_folder, "--config", small_config, "--data", f"{name}={tmp_path / 'd.csv'}")


def test_data_or_an_observer_that_would_do_nothing_is_refused():
    with pytest.raises(ic.InputError, match="No paradigm in this run uses sentences"):
        ic.audit(Detector(), only=["steering"], data={"sentences": stimuli("sentences")})
    with pytest.raises(ic.InputError, match="No paradigm in this run uses an observer"):
        ic.audit(Detector(), only=["steering"], observer=Detector(seed=1))
    with pytest.raises(ic.InputError, match="subject itself"):
        ic.audit(Reader(), only=["biofeedback"], observer=Reader())
