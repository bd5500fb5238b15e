"""Nothing citable is overwritten, damage is mended, and each remedy works when it is followed."""

import json
import re
import shlex
import shutil

import pytest

import introcheck as ic
from .. import made_tables as made, tiny

pytestmark = pytest.mark.usefixtures("bare_page")


@pytest.fixture
def audit(cli, model_folder, small_config, tmp_path):
    return lambda *flags: cli("audit", model_folder, "--config", small_config, "--out", tmp_path / "run", *flags)


def read(file):
    return json.loads(file.read_text())


def test_a_second_seed_is_refused_and_its_own_folder_takes_it(audit, tmp_path):
    audit("--only", "temperature")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    code, _, err = audit("--only", "temperature", "--seed", 1)
    assert code == 2 and "its own --out" in err
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
    assert audit("--only", "temperature", "--seed", 1, "--out", tmp_path / "second")[0] == 0


def test_a_finding_that_changes_is_kept(audit, tmp_path, cli):
    run = tmp_path / "run"
    audit("--only", "temperature")
    audit("--only", "prefill")
    audit("--only", "temperature")
    assert not (run / "earlier").exists()
    cited = ("findings.json", "report.html", "tests.csv", "tests.tex", "methods.txt", "references.bib")
    before = {name: (run / name).read_bytes() for name in cited}
    assert str(run / "earlier" / "1") in cli("report", run, "--margin", 0.3)[2]
    assert {file.name: file.read_bytes() for file in (run / "earlier" / "1").glob("*.*")} == before


def test_a_namesake_table_is_refused_and_a_mended_one_keeps_both(tmp_path, cli, refused):
    first, second, run = tmp_path / "a" / "t.csv", tmp_path / "b" / "t.csv", tmp_path / "run"
    for seed, file in enumerate([first, second]):
        file.parent.mkdir()
        made.values(1.0, seed=seed).to_csv(file)
    cli("check", first, "--out", run)
    cited = read(run / "findings.json")
    assert "another table" in refused("check", second, "--out", run)
    assert "its own --out" in refused("check", first, "--out", run, "--seed", 1)
    assert cli("check", second, "--out", tmp_path / "other")[0] == 0
    shutil.copy(second, first)
    assert cli("check", first, "--out", run)[0] == 0
    assert read(run / "earlier" / "1" / "findings.json") == cited != read(run / "findings.json")
    assert cli("check", second, "--out", run)[0] == 0  # the same table, moved


def test_damaged_tables_are_rebuilt_by_the_flags_given(audit, tmp_path, cli, refused):
    run = tmp_path / "run"
    audit("--only", "temperature", "--seed", 3)
    audit("--only", "prefill")
    whole = read(run / "findings.json")["findings"]
    next(run.glob("tables/temperature-*")).write_text("torn")
    said = refused("report", run)
    assert said in audit("--only", "prefill")[2]
    flags = shlex.split(re.search(r"with (--only.*--seed \d+)", said)[1])
    assert audit(*flags)[0] == cli("report", run)[0] == 0
    assert sorted(read(run / "findings.json")["findings"], key=str) == sorted(whole, key=str)


SPOILERS = [lambda file: file.unlink(), lambda file: file.write_text("{")]


@pytest.mark.parametrize("spoil", SPOILERS)
def test_trials_outlive_their_record(spoil, subject, tokenizer, tmp_path, refused):
    options = {"only": "temperature", "config": tiny.SMALL, "out": tmp_path}
    whole = ic.audit(subject, **options)
    spoil(tmp_path / "run.json")
    assert "again, with this --out" in refused("report", tmp_path)
    with pytest.raises(ic.InputError, match="not this subject's"):
        ic.audit(ic.load(tiny.model(seed=1), tokenizer), **options)
    again = ic.audit(subject, **options)
    assert (again.computed, again.to_dict()) == (0, whole.to_dict())


@pytest.mark.parametrize("pattern", ["run.json", "tables/*"])
def test_a_damaged_check_is_mended_by_checking_again(pattern, tmp_path, cli, refused):
    made.values(1.0).to_csv(tmp_path / "t.csv")
    command = ["check", tmp_path / "t.csv", "--out", tmp_path / "run"]
    cli(*command)
    next((tmp_path / "run").glob(pattern)).unlink()
    assert re.search("[Cc]heck .*again", refused("report", tmp_path / "run"))
    assert cli(*command)[0] == cli("report", tmp_path / "run")[0] == 0


TRAINED = {"only": "self-prediction", "config": tiny.SMALL}


@pytest.fixture(scope="module")
def trained(subject, tmp_path_factory):
    return ic.audit(subject, out=tmp_path_factory.mktemp("trained"), **TRAINED)


@pytest.mark.parametrize(
    ("name", "damage", "has_checksums"),
    [
        ("adapter_model.safetensors", lambda content: content[:-4] + b"\0\0\0\1", True),
        ("adapter_model.safetensors", lambda content: content[:-4], False),
        ("adapter_config.json", lambda content: content[:9], False),
    ],
)
def test_a_damaged_adapter_is_trained_again(trained, subject, tmp_path, name, damage, has_checksums):
    run = shutil.copytree(trained.out, tmp_path / "run")
    for file in [] if has_checksums else run.glob("adapters/*/checksums.sha256"):
        file.unlink()
    file = min(run.glob(f"adapters/*/{name}"))
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    again = ic.audit(subject, out=run, **TRAINED)
    assert 0 < again.computed < trained.computed
    assert again.to_dict() == trained.to_dict()
    assert name.endswith("json") or file.read_bytes() == whole
