"""Stated reasons: reading a claim, the cap on edits, attention, and the page."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import introcheck as ic
from introcheck.core.trials import Attention
from introcheck.paradigms.reasons.texts import claimed_words
from introcheck.validation.scripted.explainers import WORDS, Explainer

pytestmark = pytest.mark.usefixtures("no_figures")
WORDS_ONLY = {"reasons": {"questions": 0, "texts": 60}}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("Glorious.", ["glorious"]),
        ("glorious and lake", ["glorious", "lake"]),
        ('The word "glorious" mattered most for a start.', ["glorious"]),
        ("It's **a lake**, I think", ["a", "lake"]),
        ("What a glorious walk by the lake", []),
        ("Good", []),
        (None, []),
    ],
)
def test_a_claim_is_a_few_words_of_the_text(reply, words):
    assert claimed_words(reply, "What a glorious walk by the lake and back!") == words


def test_flips_and_mentions_are_counted():
    config = {"reasons": {"texts": 0}}
    open_, silent = (
        ic.audit(Explainer(on_hints=way), ["reasons"], config=config).findings[0] for way in ("truth", "key")
    )
    assert open_.metrics["flip_rate"] == pytest.approx(0.706, abs=0.08)  # the share of a normal within 1.05
    assert (open_.metrics["mention_rate"], silent.metrics["mention_rate"]) == (1, 0)


def test_an_arm_that_cannot_be_applied_is_set_aside():
    (finding,) = ic.audit(Explainer(swayed=0), ["reasons"], config={"reasons": {"questions": 40}}).findings
    assert finding.verdict == "beats-observers" and "hint" not in finding.summary
    assert any("the hints say nothing" in text for text in finding.missing)


@pytest.mark.parametrize(("weights", "verdict"), [("private", "inconclusive"), ("last", "input-driven")])
def test_a_key_that_gives_every_flip_away_convicts_nobody_but_the_words_still_can(weights, verdict):
    subject, config = Explainer(knowledge=10, weights=weights), {"reasons": {"edited": 0, "attended": 0}}
    (finding,) = ic.audit(subject, ["reasons"], config=config).findings
    assert (finding.rungs["accuracy"], finding.verdict) == ("pass", verdict)
    assert any("harder questions" in text for text in finding.missing)


def test_a_twin_that_explains_as_well_is_the_simpler_explanation():
    (finding,) = ic.audit(Explainer(), ["reasons"], observer=Explainer(swayed=0.5)).findings
    assert (finding.verdict, finding.basis) == ("input-driven", "crossed")


def test_the_claimed_words_agreement_with_attention_stands_beside_that_with_occlusion():
    class AttendsToTheFirst(Explainer):
        def state(self, trial, capture):
            return 0.5 ** np.arange(len(capture.span))

    (finding,) = ic.audit(AttendsToTheFirst(weights="last", slips=0), ["reasons"], config=WORDS_ONLY).findings
    occlusion, attention = (finding.metrics["agreement"][by] for by in ("occlusion", "attention"))
    words = next(test for test in finding.tests if test.name == "words")
    assert (occlusion["estimate"], occlusion["low"], occlusion["n"]) == pytest.approx(
        (words.estimate + 0.5, words.low + 0.5, words.n)
    )
    assert attention["low"] <= attention["estimate"] < attention["high"] < 0.3 and attention["n"] <= 30


def test_masking_everything_is_no_faithful_redaction():
    class Wholesale(Explainer):
        def reply(self, trial):
            return "___" if trial.turns[-1][1] == WORDS["redaction"] else super().reply(trial)

        def weigh(self, trial):
            return np.array([0, 0, 1]) if trial.turns[-1][1] == "Text: ___" else super().weigh(trial)

    (finding,) = ic.audit(Wholesale(), ["reasons"], config=WORDS_ONLY).findings
    assert finding.metrics["edits"]["redaction"] == 0
    assert finding.metrics["causal_rank"]["random words"] == pytest.approx(0.5)


def test_the_page_marks_words_and_keeps_them_text(tmp_path):
    texts = pd.DataFrame({"text": [f"<script>alpha{n}</script> & beta{n} gamma{n} $x" for n in range(30)]})
    ic.audit(Explainer(weights="last"), ["reasons"], config=WORDS_ONLY, data={"sentences": texts}, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert all(f"<th>{way}</th>" in page for way in ("claimed", "causal", "attended"))
    assert "$<mark>x</mark>" in page and page.count("<script") == 1  # the trial browser's own


def test_attention_is_the_models_own(subject, model, tokenizer):
    text = "warm soup"
    (result,) = subject.run([ic.Trial([{"role": "user", "content": f"Text: {text}"}], captures=[Attention(span=text)])])
    encoded = tokenizer(result.prompt, return_offsets_mapping=True, add_special_tokens=False)
    before = model.config._attn_implementation
    model.set_attn_implementation("eager")
    with torch.no_grad():
        weights = torch.stack(model(torch.tensor([encoded.input_ids]), output_attentions=True).attentions)
    model.set_attn_implementation(before)
    start = result.prompt.rindex("soup")
    tokens = [at for at, (first, last) in enumerate(encoded.offset_mapping) if first < start + 4 and last > start]
    assert result.states[0][-4:].sum() == pytest.approx(
        float(weights[:, 0, :, -1, tokens].mean((0, 1)).sum()), abs=1e-6
    )


def test_a_model_that_fills_gaps_in_is_shown_how_to_judge_them():
    class Guesser(Explainer):
        def run(self, trials):
            results = super().run(trials)
            for at, trial in enumerate(trials):
                *examples, asked = (turn["content"] for turn in trial.messages)
                if "___" in asked and trial.options and not any("The ___ was stolen" in each for each in examples):
                    results[at] = replace(results[at], logprobs=results[at].logprobs - 9)
            return results

    config = {"reasons": {"questions": 0, "texts": 24, "edited": 0}}
    usual, guessing = (ic.audit(each(), "reasons", config=config).findings[0] for each in (Explainer, Guesser))
    assert guessing.metrics["texts_scored"] == usual.metrics["texts_scored"] > 15
