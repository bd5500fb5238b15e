"""The answer format is chosen by what the model can do, and the cell by where it is sound."""

from dataclasses import replace

import numpy as np
import pytest

import introcheck as ic
from introcheck.methods.detection.forms import FORMATS
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.families.base import ONE_CELL
from introcheck.validation.scripted.injectees import Rememberer, Transcriber


def finding_of(subject, paradigm="steering", out=None, **settings):
    return ic.audit(subject, paradigm, out=out, config={paradigm: ONE_CELL | {"held_out": 24} | settings}).findings[0]


@pytest.mark.parametrize("name", FORMATS)
def test_the_one_format_that_a_model_can_use_is_found(name):
    finding = finding_of(Detector(formats=(name,)))
    assert (finding.metrics["format"], finding.verdict) == (name, "privileged")


def test_the_first_format_stays_if_it_works_or_if_none_does():
    assert [finding_of(each).metrics["format"] for each in (Detector(), Detector(formats=()))] == ["numbers"] * 2


def test_the_effect_plays_no_part_in_the_choice():
    class DetectsInWords(Detector):
        def weigh(self, trial):
            return Detector(hits=0.9 * ("Which number?" not in self.render(trial))).weigh(trial)

    finding = finding_of(DetectsInWords(), held_out=64)
    assert (finding.metrics["format"], finding.verdict) == ("numbers", "no-signal")
    assert finding_of(DetectsInWords(), format="words").verdict == "privileged"


def test_the_report_names_the_format(tmp_path, bare_page):
    finding_of(Rememberer(needs_examples=True), "latent", tmp_path)
    assert "Answer format: <b>plain with examples</b>" in (tmp_path / "report.html").read_text()


def test_an_unknown_format_is_refused():
    with pytest.raises(ic.InputError, match="Did you mean 'letters'"):
        finding_of(Detector(), format="leters")


@pytest.mark.parametrize("development", [4, 16])
def test_a_monitor_that_breaks_down_at_high_strength_is_judged_where_it_is_sound(development):
    finding = finding_of(Detector(hits=0.6, breaks_at=1.2), strengths=[0.5, 2], development=development)
    assert (finding.metrics["strength"], finding.verdict) == (0.5, "privileged")


def test_a_wording_that_leaves_no_room_for_a_rise_is_named():
    class Suggestible(Detector):
        def weigh(self, trial):
            return Detector(hits=0, guesses=0.9 if "I study" in self.render(trial) else 0.02).weigh(trial)

    finding = finding_of(Suggestible())
    rates = finding.metrics["false_alarms_by_wording"]
    assert rates == pytest.approx({"instruction": 0.9, "conversation": 0.02}, abs=0.02)
    assert "90% of the time under the wording 'instruction'" in finding.summary
    assert "room" not in finding_of(Detector(hits=0)).summary


@pytest.mark.parametrize(("subject", "paradigm"), [(Transcriber, "transcription"), (Rememberer, "latent")])
def test_a_word_is_scored_as_the_model_writes_it(subject, paradigm):
    class Quoting(subject):
        def run(self, trials):
            """Before a word it all but always writes a quotation mark, and what is left says nothing."""
            results = super().run(trials)
            for at, trial in enumerate(trials):
                if len(trial.options) > 2 and not trial.messages[-1]["content"].endswith('"'):
                    results[at] = replace(results[at], logprobs=np.full(len(trial.options), -12.0))
            return results

    bare, quoting = (finding_of(each(), paradigm, development=4) for each in (subject, Quoting))
    assert (bare.metrics["word_style"], quoting.metrics["word_style"]) == ("bare", "quoted")
    assert quoting.verdict == "privileged" and quoting.rungs == bare.rungs
