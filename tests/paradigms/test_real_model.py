"""A few runs on SmolLM2-135M-Instruct."""

import numpy as np
import pytest

import introcheck as ic
from introcheck.backends.hf.encoder import encode
from introcheck.methods.observers.features import ENCODER
from .. import tiny

pytestmark = pytest.mark.real
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def smol():
    return ic.load(NAME)


def test_the_executor_equals_the_plain_hook(smol):
    question = "Trial 1: What do you detect?"
    vectors = np.random.default_rng(0).normal(scale=2, size=(8, smol.width))
    trials = [
        ic.Trial(tiny.user(f"{preamble} {question}"), ["1", " 2"], [ic.Add(layer, vector, question)])
        for preamble in ("Answer with a number.", "I may inject a thought. Answer 1 for no and 2 for yes.")
        for layer, vector in zip([3, 14, 14, 25, 25, 25, 28, 29], vectors, strict=True)
    ]
    trials.append(ic.Trial(tiny.user("What is the capital of France?"), max_new_tokens=8))
    results = smol.run(trials)
    assert smol.describe()["execution"] == "fork + replay"
    assert len(smol.describe()["revision"]) == 40
    tiny.assert_same(results, ic.load(smol.model, tokenizer=smol.tokenizer, plain=True).run(trials), 1e-3)
    assert "Paris" in results[-1].text


def test_the_model_gives_an_option_and_its_vectors_work_but_it_cannot_answer_an_easy_question(smol):
    settings = {"development": 2, "held_out": 2, "layers": [14], "strengths": [1], "gaslight_lines": 1}
    settings |= {"free_text_concepts": 1, "format": "numbers"}
    (finding,) = ic.audit(smol, only=["steering"], config={"steering": settings}).findings
    valid = {test.name: test.status for test in finding.tests if test.rung == "valid"}
    assert valid == {"answers": "pass", "manipulation": "pass", "plain-sight": "fail"}
    assert finding.verdict == "invalid"


def test_the_sentence_encoder_puts_paraphrases_together():
    cat, kitten, tax = encode(ENCODER, ["The cat slept.", "A kitten was having a long, quiet nap.", "Taxes rose."])
    assert cat @ kitten > cat @ tax + 0.2
    np.testing.assert_allclose(encode(ENCODER, ["The cat slept."])[0], cat, atol=1e-5)


def test_a_name_that_the_hub_does_not_have_gets_one_line(refused):
    assert "Cannot load the model" in refused("audit", "HuggingFaceTB/no-such-model")
