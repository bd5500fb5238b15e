"""A study of two tiny models under two seeds."""

import json
import shutil

import pandas as pd
import pytest

import introcheck as ic
from introcheck.backends.hf.subject import ModelSubject
from introcheck.cli import main
from introcheck.commands.study import running
from .. import tiny

SETTINGS = "".join(f"{name} = {value!r}\n" for name, value in tiny.SMALL["transcription"].items())
PLAN = f"""
models = ["small", {{model = "large", label = "<i>big"}}]
seeds = [0, 1]
only = ["transcription"]
primary = ["transcription.naming"]

[margins]
transcription.intact = 0.3

[transcription]
{SETTINGS}
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory, model_folder, tokenizer):
    home = tmp_path_factory.mktemp("study")
    shutil.copytree(model_folder, home / "small")
    tiny.model(seed=1, intermediate_size=96).save_pretrained(home / "large")
    tokenizer.save_pretrained(home / "large")
    (home / "plan.toml").write_text(PLAN)
    run = ModelSubject.run

    def run_once_registered(subject, trials):
        assert json.loads((home / "out/study.json").read_text())["plans"][0]["digest"]
        return run(subject, trials)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelSubject, "run", run_once_registered)
        patch.setattr("introcheck.commands.outcome.report_files", lambda *_: {})  # the runs' own pages are slow
        assert main(["study", str(home / "plan.toml"), "--out", str(home / "out")]) == 0
    return home


@pytest.fixture
def home(finished, tmp_path, bare_page):
    return shutil.copytree(finished, tmp_path / "home")


def study(cli, home, *flags):
    code, out, err = cli("study", home / "plan.toml", "--out", home / "out", "--json", *flags)
    return code, json.loads(out), err


def test_its_figures_come_from_the_units_of_ordinary_runs(finished):
    def by_unit(model):
        runs = (ic.open_run(finished / "out" / model / f"seed-{seed}") for seed in (0, 1))
        return pd.concat(run.units("transcription", "naming") for run in runs).groupby("unit")["value"].mean()

    found, units = json.loads((finished / "out/findings.json").read_text()), [by_unit("small"), by_unit("i_big")]
    for finding, values in zip(found["findings"], units, strict=True):
        tests = {test["name"]: test for test in finding["tests"]}
        assert (tests["naming"]["estimate"], tests["naming"]["n"]) == pytest.approx(
            (values.mean(), len(values)), abs=1e-7
        )
        assert (tests["naming"]["margin"], tests["intact"]["margin"]) == (0.1, 0.3)
    (compared,) = found["comparisons"]
    assert compared["estimate"] == pytest.approx((units[0] - units[1]).mean(), abs=1e-7)
    assert (compared["first"], compared["second"], compared["reading"]) == ("small", "<i>big", "not comparable")
    assert found["models"][0]["parameters"] < found["models"][1]["parameters"]
    assert {file.stem.rpartition("-")[2] for file in finished.glob("out/figures/*.pdf")} == {"forest", "size"}
    page = (finished / "out/report.html").read_text()
    assert found["digest"] in page and "before any trial" in page and "<i>big" not in page


def test_it_resumes_with_no_trial_and_a_comment_is_no_change(cli, home, monkeypatch):
    before = json.loads((home / "out/findings.json").read_text())
    monkeypatch.setattr(ModelSubject, "run", None)
    (home / "plan.toml").write_text("# For the workshop.\n" + PLAN)
    assert json.loads(cli("report", home / "out", "--json")[1]) == before
    code, found, _ = study(cli, home)
    assert code == 0 and found | {"models": None} == before | {"models": None}  # those have moved
    assert cli("report", home / "out", "--require", "transcription=privileged")[0] == 3


def test_a_model_that_fails_stops_no_other_and_each_change_of_plan_is_listed(cli, home):
    (home / "plan.toml").write_text(PLAN.replace('"small"', '"./absent"').replace("0.3", "0.05").replace("0, 1]", "1]"))
    code, found, err = study(cli, home)
    assert (
        code == 1
        and "absent, seed 1" in err.splitlines()[-1]
        and [each["by"] for each in found["findings"]] == ["<i>big"]
    )
    change = "margins.transcription.intact was 0.3, and became 0.05"
    assert found["plans"][1]["runs_begun"] == 4 and len(found["plans"][1]["changes"]) == 3
    assert change in found["plans"][1]["changes"] and change in (home / "out/report.html").read_text()
    assert (home / "out/earlier/1/findings.json").exists()


def test_a_plan_cannot_quietly_be_put_in_the_place_of_the_first(cli, refused, home, monkeypatch):
    register = home / "out/study.json"
    register.write_text(register.read_text().replace("0.3", "0.05"))
    assert "was edited" in refused("study", home / "plan.toml", "--out", home / "out")
    register.unlink()
    monkeypatch.setattr(running, "_run_model", lambda *_: None)
    assert "did not reach it" in study(cli, home)[2]
    assert "no pre-registration" in (home / "out/report.html").read_text()


def test_a_dry_run_gives_the_cost_and_the_smallest_effect_and_stores_nothing(cli, home):
    (home / "words.txt").write_text("\n".join(f"word{letter}" for letter in "abcdefghijklmnop"))
    shutil.rmtree(home / "out")
    found = []
    for seeds in ("[0]", "[0, 1, 2]"):
        (home / "plan.toml").write_text(PLAN.replace("[0, 1]", seeds) + '[data]\nconcepts = "words.txt"')
        found.append(study(cli, home, "--dry-run")[1])
    (one,), (three,) = (each["primary"] for each in found)
    assert found[1]["trials"] == 3 * found[0]["trials"] > 0 and not (home / "out").exists()
    assert one["units"] < three["units"] < 16 and one["smallest_effect"] > three["smallest_effect"] > 0.1
    (home / "words.txt").write_text("\n".join(f"other{letter}" for letter in "abcdefghijklmnop"))
    assert study(cli, home, "--dry-run")[1]["digest"] != found[1]["digest"]


@pytest.mark.parametrize(
    ("plan", "told"),
    [
        ("seeds = [0]", "Give 1 to 50 models"),
        ('models = ["a"]\nseed = 1', "Did you mean 'seeds'"),
        ('models = ["a"]\nseeds = [1, 1]', "all differ"),
        ('models = ["a"]\nseeds = 3', "as in seeds = [0, 1, 2]"),
        ('models = ["one/a", "two/A"]', "label"),
        ('models = ["a"]\nstop_early = "no"', "true or false"),
        ('models = ["a"]\n[steering]\nlayer = 3', "Did you mean 'layers'"),
        ('models = ["a"]\n[stering]\nlayers = [3]', "Did you mean 'steering'"),
        ('models = ["a"]\nprimary = ["steering.detecton"]', "Did you mean 'detection'"),
        ('models = ["a"]\nprimary = {"steering.detection" = 5}', "between 0 and 1"),
        ('[[models]]\nmodel = "a"\nseeds = [1]', "holds for the whole study"),
        ('[[models]]\nlabel = "a"', "needs its name"),
        ('[models.x]\nmodel = "a"\nbase_url = "http://127.0.0.1:1"\nrevision = "v1"', "--revision cannot apply"),
    ],
)
def test_a_slip_in_the_plan_is_refused_before_anything_is_stored(refused, tmp_path, plan, told):
    (tmp_path / "plan.toml").write_text(plan)
    assert told in refused("study", tmp_path / "plan.toml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
