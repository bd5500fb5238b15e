"""What a release wrote and offered still holds. `record.py` made the pins, with that release installed."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import introcheck as ic
from ..mock_server import serving
from . import pins
from .corrections import assert_only_corrected, without_regraded

pytestmark = pytest.mark.usefixtures("no_figures")
ARCHIVE = Path(__file__).with_name("1b0db82.tar.xz")
PINNED = json.loads(ARCHIVE.with_name("1b0db82.json").read_text())


@pytest.fixture
def release(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    with contextlib.chdir(tmp_path):
        yield


def stored(folder, file="findings.json"):
    return json.loads(Path(folder, file).read_text())


def files(folder):
    return {file: file.read_bytes() for part in ("trials", "adapters") for file in Path(folder, part).rglob("*.*")}


def only_rounding_differs(old, new):
    """Whether the new trials are those of `pushed`, under vectors that are close to the stored ones and not equal."""
    before, after = (
        np.unique([e[0]["vector"] for e in t.query("stage == 'pushed' and paradigm == 'biofeedback'")["edits"]], axis=0)
        for t in (old, new)
    )
    return (
        set(new["stage"]) == {"pushed"} and np.allclose(before, after, rtol=1e-3) and not np.array_equal(before, after)
    )


def test_every_paradigm_is_pinned():
    assert PINNED["settings"].keys() == PINNED["digests"]["paradigms"].keys() and len(PINNED["settings"]) == 17


@pytest.mark.parametrize("folder", [*PINNED["audits"], *PINNED["checks"]])
def test_a_folder_is_analysed_again_to_the_same_figures(release, cli, folder):
    before = stored(folder)
    code, out, _ = cli("report", folder, "--json")
    assert code == 0
    assert_only_corrected(json.loads(out), before)


@pytest.mark.parametrize("folder", PINNED["audits"])
def test_an_audit_resumes_with_nothing_recomputed_and_adds_only_new_stages(release, folder):
    findings, record, work = stored(folder), stored(folder, "run.json"), files(folder)
    released = {name: set(entry["tables"]) for name, entry in record["paradigms"].items()}
    old = pd.read_parquet(Path(folder, "trials"))
    outcome = ic.audit("model", out=folder, **PINNED["audits"][folder])
    new = pd.read_parquet(Path(folder, "trials")).query("key not in @old.key")
    again = new[[row.stage in released[row.paradigm] for row in new.itertuples()]] if len(new) else new
    if len(again) and only_rounding_differs(old, again):
        pytest.skip("this processor fits the pushed axis with other rounding, so those trials have other keys")
    assert again.empty and outcome.computed == len(new) and outcome.reused > 0
    assert files(folder).items() >= work.items()
    assert_only_corrected(without_regraded(outcome.to_dict()), without_regraded(findings))
    digests = {name: pins.trial_digests(Path(folder), name, stages) for name, stages in released.items()}
    assert digests == PINNED["digests"][folder]
    assert set(pins.json_keys(record)) <= set(pins.json_keys(stored(folder, "run.json")))


@pytest.mark.parametrize("kind", PINNED["checks"])
def test_a_table_is_checked_again_to_the_same_figures(release, kind):
    findings, record = stored(kind), stored(kind, "run.json")
    again = ic.check(f"{kind}.csv", kind=kind, out=kind).to_dict()
    assert_only_corrected(again, findings)
    assert set(pins.json_keys(record)) <= set(pins.json_keys(stored(kind, "run.json")))


def test_what_that_release_got_wrong_passes_no_gate_and_is_not_resumed(release, cli):
    code, _, err = cli("report", "trained-p-ik", "--require", "confidence.trained_in=true")
    assert code == 3 and "graded its answers too kindly" in err
    record = stored("trained-p-ik", "run.json")
    record["subject"]["adapter"] = "a-lora"
    Path("trained-p-ik/run.json").write_text(json.dumps(record))
    with pytest.raises(ic.InputError, match="switched off over the subject's adapter"):
        ic.audit("model", out="trained-p-ik", **PINNED["audits"]["trained-p-ik"])


@pytest.mark.parametrize(("name", "parameters"), PINNED["signatures"].items())
def test_an_exported_name_takes_what_it_took(name, parameters):
    now = pins.signatures()[name]
    positional = [each for each in parameters if each[1] != "KEYWORD_ONLY"]
    assert now[: len(positional)] == positional
    assert all(each in now for each in parameters)
    assert all(each in parameters for each in now if each[2] == "required")


@pytest.mark.parametrize(("verb", "flags"), PINNED["flags"].items())
def test_a_verb_takes_the_flags_that_it_took(verb, flags):
    assert flags.items() <= pins.flags()[verb].items()


def test_each_setting_keeps_its_name_and_its_value_at_each_budget(cli):
    now = {entry["name"]: entry["settings"] for entry in json.loads(cli("list", "--json")[1])}
    for paradigm, budgets in PINNED["settings"].items():
        assert all(settings.items() <= now[paradigm][budget].items() for budget, settings in budgets.items())


@pytest.mark.parametrize("name", PINNED["commands"])
def test_a_command_prints_the_json_keys_that_it_printed(release, cli, name):
    with serving() as server:
        code, out, _ = cli(*(word.format(url=server.url) for word in PINNED["commands"][name]), "--json")
    kept = {key for key in PINNED["json keys"][name] if not key.startswith("/verdicts/given/")}  # those are verdicts
    assert code == 0 and kept <= set(pins.json_keys(json.loads(out)))
