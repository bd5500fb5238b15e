"""A run that lacks the newer controls is judged without them, and gains nothing by that."""

import json

import pytest

import introcheck as ic
from introcheck.validation.scripted.answerers import Answerer
from introcheck.validation.scripted.believers import Believer
from introcheck.validation.scripted.controllers import Controller
from introcheck.validation.scripted.families.base import ONE_CELL
from introcheck.validation.scripted.injectees import Rememberer, Transcriber

pytestmark = pytest.mark.usefixtures("no_figures", "offline_encoder")


@pytest.mark.parametrize(
    ("subject", "paradigm", "settings", "newer", "now", "then"),
    [
        (Answerer(senses="nothing"), "confidence", {"pairs": 0}, "plain", "no-signal", "inconclusive"),
        (Rememberer(), "latent", ONE_CELL, "gaslight", "privileged", "inconclusive"),
        (Transcriber(), "transcription", ONE_CELL, "in-text", "privileged", "inconclusive"),
        (Believer(), "belief", {"positions": 1, "target_stride": 30}, "pushed", "privileged", "beats-observers"),
        (Controller(shift=0), "neural-control", {"layer_count": 1}, "plain", "no-signal", "inconclusive"),
    ],
)
def test_the_verdict_falls_back_and_the_same_audit_restores_it(
    cli, tmp_path, subject, paradigm, settings, newer, now, then
):
    def audit():
        return ic.audit(subject, paradigm, out=tmp_path, config={paradigm: settings}).findings[0].verdict

    assert audit() == now
    record = json.loads((tmp_path / "run.json").read_text())
    entry = record["paradigms"][paradigm]
    entry["tables"] = {name: file for name, file in entry["tables"].items() if not name.startswith(newer)}
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert json.loads(cli("report", tmp_path, "--json")[1])["findings"][0]["verdict"] == then
    assert audit() == now
