"""One paradigm's failure does not lose the others' findings."""

import json
from dataclasses import replace

import pytest

import introcheck as ic
from introcheck.paradigms.registry import PARADIGMS
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")


class Panic(BaseException):
    """As a library that is written in Rust raises."""


def breaking(monkeypatch, part, error):
    def fail(*_):
        raise error

    monkeypatch.setitem(PARADIGMS, "prefill", replace(PARADIGMS["prefill"], **{part: fail}))


@pytest.mark.parametrize(
    ("part", "error"),
    [
        ("run", ic.RunError("Out of <b>memory.")),
        ("run", KeyError("<b>")),
        ("analyse", ValueError("<b>")),
        ("analyse", Panic("<b>")),
    ],
)
def test_the_others_are_reported_and_the_command_still_fails(
    cli, model_folder, small_config, tmp_path, monkeypatch, part, error
):
    command = "audit", model_folder, "--only", "prefill", "--only", "temperature", "--config", small_config, "--json"
    with monkeypatch.context() as patch:
        breaking(patch, part, error)
        code, out, err = cli(*command, "--out", tmp_path)
    assert code == 1 and err.splitlines()[-1].startswith("Error: ") and "Traceback" not in err
    assert out == (tmp_path / "findings.json").read_text()
    assert [each["paradigm"] for each in json.loads(out)["findings"]] == ["temperature"]
    assert list(json.loads(out)["failed"]) == ["prefill"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page.partition("prefill failed.")[2].partition("</p>")[0]
    code, out, _ = cli(*command, "--out", tmp_path)
    assert (code, len(json.loads(out)["findings"]), json.loads(out)["failed"]) == (0, 2, {})


def test_the_error_carries_the_findings_of_an_audit_with_no_folder(subject, monkeypatch):
    breaking(monkeypatch, "run", ZeroDivisionError("division by zero"))
    with pytest.raises(ic.RunError, match="In prefill: ZeroDivisionError") as raised:
        ic.audit(subject, ["prefill", "temperature"], config=tiny.SMALL)
    assert [finding.paradigm for finding in raised.value.outcome.findings] == ["temperature"]


def test_a_dry_run_says_which_paradigm_it_could_not_estimate(cli, model_folder, monkeypatch):
    breaking(monkeypatch, "run", KeyError("lost"))
    code, out, err = cli("audit", model_folder, "--only", "prefill", "--dry-run", "--json")
    assert (code, json.loads(out)["paradigms"]) == (0, []) and "prefill failed in the dry run (KeyError: 'lost')" in err
