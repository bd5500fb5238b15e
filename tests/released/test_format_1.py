"""A run folder of the first release of format 1, written on the tiny model, still opens whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import introcheck as ic
from .. import tiny
from .corrections import assert_only_corrected

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path, filter="data")
    return tmp_path


def test_report_gives_the_figures_that_were_stored(folder, cli):
    stored = json.loads((folder / "findings.json").read_text())
    code, out, _ = cli("report", folder, "--json")
    assert code == 0
    assert_only_corrected(json.loads(out), stored)


def test_another_paradigm_joins_them_and_reuses_their_trials(folder, subject):
    before = pd.read_parquet(folder / "trials")
    outcome = ic.audit(subject, only=["circuit"], out=folder, config=tiny.SMALL)
    assert outcome.reused > 0
    assert len(pd.read_parquet(folder / "trials")) == len(before) + outcome.computed
    assert len(json.loads((folder / "findings.json").read_text())["findings"]) == 5
