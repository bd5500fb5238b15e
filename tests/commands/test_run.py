"""The run as an object, and `show`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import introcheck as ic
from introcheck.commands.about import about
from introcheck.commands.findings import Stored
from introcheck.paradigms.registry import PARADIGMS
from introcheck.report import page
from introcheck.report.methods import bibtex, methods_paragraph
from introcheck.report.trials import behind, listed
from introcheck.validation.scripted.answerers import Answerer
from .. import tiny
from ..released import pins

pytestmark = pytest.mark.usefixtures("no_figures", "offline_encoder")
ROOT = Path(__file__).parents[2]
HOSTILE = "\x1b[31m[bold]<img src=x>\nreply:"
CONFIG = {"steering": tiny.SMALL["steering"] | {"format": "numbers"}}
DATA = {"prompts": {"detection": {"wordings": {"instruction": {"briefing": f"{HOSTILE} $request"}}}}}


@pytest.fixture(scope="module")
def audited(subject, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "render", lambda _chart: {"svg": b""})
        return ic.audit(subject, "steering", out=tmp_path_factory.mktemp("run"), config=CONFIG, data=DATA)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    shutil.unpack_archive(pins.ARCHIVE, folder := tmp_path_factory.mktemp("released"), filter="data")
    return ic.open_run(folder / "paradigms")


def test_a_run_is_the_same_returned_opened_or_without_a_folder(subject, audited):
    files = {file: file.stat().st_mtime_ns for file in audited.out.rglob("*")}
    for other in (ic.open_run(audited.out), ic.audit(subject, "steering", config=CONFIG, data=DATA)):
        assert type(other) is type(audited) and other.to_dict() == audited.to_dict()
        pd.testing.assert_frame_equal(other.trials(), audited.trials("steering"))
    assert files == {file: file.stat().st_mtime_ns for file in audited.out.rglob("*")}


def test_its_tables_agree_with_the_findings_and_the_stored_trials(audited):
    tests = audited.tests().set_index("test")
    assert list(tests.index) == [test.name for test in audited.findings[0].tests]
    units = audited.units("steering", "manipulation")
    assert (len(units), units["value"].mean()) == tuple(tests.loc["manipulation", ["n", "estimate"]])
    stored, trials = pd.read_parquet(audited.out / "trials").set_index("key"), audited.trials()
    assert (
        set(trials["key"]) == set(stored.index)
        and trials["prompt"].tolist() == stored["prompt"][trials["key"]].tolist()
    )
    written = trials.query("stage == 'free-text'")
    assert written["reply"].tolist() == stored["text"][written["key"]].tolist()


def test_an_outcome_is_what_the_answer_meant(released):
    trials = ic.audit(Answerer(), "confidence", config={"confidence": {"questions": 40, "pairs": 0}})
    right = trials.trials().query("stage == 'answers'")["outcome"] == "right"
    assert 0 < right.mean() == trials.findings[0].metrics["accuracy"] < 1
    for trial in released.trials("steering").query("stage == 'steered' and design == 'two-way'").itertuples():
        place = np.argmax(list(trial.probabilities.values()))
        meant = {"control": "nothing", "activation": "injected"}[trial.order.split()[place]]
        assert (trial.reply, trial.outcome) == (str(place + 1), meant) or trial.outcome == "missing"


def test_it_opens_without_torch(audited):
    code = (
        "import sys, introcheck as ic; run = ic.open_run(sys.argv[1]); "
        "print(len(run.trials()), len(run.figure('steering', 'wordings').axes), 'torch' in sys.modules)"
    )
    found = subprocess.run([sys.executable, "-c", code, audited.out], capture_output=True, text=True, check=True)
    assert found.stdout.split() == [str(len(audited.trials())), "2", "False"]


def test_it_shows_itself_briefly_and_names_what_it_has(audited, released):
    assert audited.findings[0].verdict in repr(audited) and len(repr(released)) < 200
    assert "<b>invalid</b>" in released._repr_html_()
    for wrong in (lambda: audited.units("steering", "detetcion"), lambda: audited.figure("steering", "wordins")):
        with pytest.raises(ic.InputError, match="Did you mean"):
            wrong()


def test_a_checked_table_is_a_run_too(tmp_path, refused):
    table = pd.DataFrame({"correct": np.arange(60) % 2, "confidence": np.linspace(0, 1, 60)})
    checked, opened = ic.check(table, out=tmp_path), ic.open_run(tmp_path)
    assert opened.tests().equals(checked.tests()) and len(opened.trials("confidence")) == 60
    assert "only a checked table" in refused("show", tmp_path)


def test_every_test_leads_to_its_trials_and_every_paradigm_has_its_methods(released):
    record = json.loads((released.out / "run.json").read_text())
    for finding in released.findings:
        name, tables = finding.paradigm, released._tables[finding.paradigm]
        told, rows = about(Stored(name, record["paradigms"][name], tables)), listed({name: tables})
        for test in (test for test in finding.tests if test.n and (name, test.name) != ("belief", "facts")):
            chosen = behind(rows, told.behind(test.name))
            assert chosen.any() and (not chosen.all() or rows["stage"].nunique() == 1), (name, test.name)
        paragraph = methods_paragraph(finding, told, record)
        assert "$" not in paragraph and PARADIGMS[name].source in paragraph
        assert all(
            year in bibtex(told.sources, "") for year in re.findall(r"\w+(?= et al| 20)", told.cited) if year != "al"
        )


def test_show_prints_conversations_with_the_span_marked_and_obeys_no_text(cli, audited):
    code, out, err = cli("show", audited.out, "--where", "Stage=steered", "--where", "wording=instruction", "-n", 3)
    assert code == 0 and out.count("steering, steered") == out.count("⟦Trial 1: Which number?⟧") == 3
    assert out.count("  probabilities: 1 (") == 3 and err.startswith("3 of ")
    assert "\x1b" not in out and "[bold]<img src=x>\n    reply:" in out


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("condition=prompt", "condition == 'prompt'"),
        ("strength=1.00", "strength == 1"),
        ("injected=TRUE", "injected == True"),
        ("outcome=state read", "stage in ('concepts', 'norms')"),
        ("test=detection", "stage == 'steered' and design == 'two-way'"),
    ],
)
def test_show_gives_an_object_for_each_trial_that_fits(cli, audited, where, query):
    shown, wanted = json.loads(cli("show", audited.out, "--where", where, "--json")[1]), audited.trials().query(query)
    assert [(each["key"], each["stage"], each["prompt"]) for each in shown] == list(
        wanted[["key", "stage", "prompt"]].itertuples(index=False, name=None)
    )
    assert {each.get("concept") for each in shown} - {None} == set(wanted["concept"].dropna())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "conditon=prompt"], "Did you mean 'condition'?"),
        (["--where", "condition=promt"], "Choose from: control, activation"),
        (["--only", "belief"], "Choose from: steering"),
        (["-n", "0"], "-n"),
    ],
)
def test_a_slip_in_show_gets_one_line(refused, audited, flags, message):
    assert message in refused("show", audited.out, *flags)


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert f'version = "{citation["version"]}"' in (ROOT / "pyproject.toml").read_text()
