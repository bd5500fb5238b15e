"""A huge stage leaves memory as it is done, and none of its trials is lost."""

import json
import pickle

import pandas as pd
import pytest

import introcheck as ic
from introcheck.engine.store import RunFolder
from introcheck.paradigms.belief import dominance
from introcheck.validation.scripted.believers import Believer

pytestmark = pytest.mark.usefixtures("no_figures")


def audit(out):
    config = {"belief": {"screened": 40, "facts": 24, "examples": 3, "pushed": 0, "encoder": ""}}
    return ic.audit(Believer(), only=["belief"], config=config, out=out)


def test_only_the_first_part_is_held_and_every_trial_is_still_listed(tmp_path, monkeypatch, cli):
    whole = audit(None)
    monkeypatch.setattr(dominance, "ITEMS_AT_ONCE", 8)
    run = audit(tmp_path)
    pd.testing.assert_frame_equal(run.tests(), whole.tests())
    trials = run.trials()
    assert sorted(trials["key"]) == sorted(whole.trials()["key"])
    held = RunFolder(tmp_path).tables("belief", "patches-")
    assert [len(table) for table in held.values()] == [(trials["stage"] == "patches-1").sum(), 1, 1]
    assert f"of the run's {len(trials):,} trials" in (tmp_path / "report.html").read_text()
    shown = json.loads(cli("show", tmp_path, "--where", "stage=patches-3", "--json")[1])
    assert len(shown) == (trials["stage"] == "patches-3").sum() > 0
    assert len(pickle.loads(pickle.dumps(run._folder)).results(set(trials["key"]))) == trials["key"].nunique()

    (lost,) = tmp_path.glob("tables/belief/patches-2-*")
    lost.unlink()
    with pytest.raises(ic.InputError, match="stored trials rebuild it"):
        ic.open_run(tmp_path).trials()
    assert audit(tmp_path).computed == 0 and lost.exists()
    monkeypatch.setattr(dominance, "ITEMS_AT_ONCE", 256)
    audit(tmp_path)
    assert not list(tmp_path.glob("tables/belief/*"))
