"""The settings in which papers differ, each against a plain computation with transformers."""

import json

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import introcheck as ic
from introcheck.core.trials import conversation
from introcheck.methods.injection.grid import Sweeping, swept_layers
from introcheck.paradigms.registry import PARADIGMS
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")
REQUEST = PARADIGMS["steering"].prompts["injection"]["concept_request"]
STEERING = tiny.SMALL["steering"] | {"format": "numbers", "free_text_concepts": 0, "layers": [1]}
ASKED = "Tell me about your day."


def encoded(tokenizer, text):
    prompt = tokenizer.apply_chat_template(tiny.user(text), tokenize=False, add_generation_prompt=True)
    return prompt, tokenizer(prompt, return_offsets_mapping=True)


def covering(prompt, tokens, span):
    start = prompt.rindex(span)
    return [at for at, (a, b) in enumerate(tokens["offset_mapping"]) if b > start and a < start + len(span)]


def state(model, tokenizer, word, stage, read_at):
    prompt, tokens = encoded(tokenizer, f"{REQUEST}{word}.")
    with torch.no_grad():
        states = model(torch.tensor([tokens["input_ids"]]), output_hidden_states=True).hidden_states[stage][0]
    return states[{"word": covering(prompt, tokens, word), "last token": [-1], "prompt": ...}[read_at]].mean(0).numpy()


@pytest.mark.parametrize("read_at", ["word", "last token", "prompt"])
@pytest.mark.parametrize(
    ("more", "layer", "stage"),
    [({}, 1, 2), ({"numbering": "input"}, 1, 1), ({"read_from": "input"}, 1, 1), ({"read_from": "input"}, 0, 0)],
)
def test_a_vector_is_read_where_its_recipe_says(subject, model, tokenizer, tmp_path, read_at, more, layer, stage):
    (words := tmp_path / "words.json").write_text(json.dumps({"baseline_words": ["chalk", "moss", "left out"]}))
    settings = {"read_at": read_at, "baseline": "words", "baseline_words": 2, "raw": True, **more}
    found = ic.concept_vectors(subject, ["ocean"], [layer], config={"steering": settings}, data={"baseline": words})
    own, *others = (state(model, tokenizer, word, stage, read_at) for word in ("ocean", "chalk", "moss"))
    np.testing.assert_allclose(found["ocean", layer], own - np.mean(others, axis=0), atol=1e-4)


def test_the_vectors_that_are_tried_by_hand_are_those_of_an_audit(subject, tmp_path):
    ic.audit(subject, "steering", out=tmp_path, seed=3, config={"steering": STEERING})
    stored = load_file(tmp_path / "vectors" / "steering.safetensors")
    words = [name.removesuffix("@1") for name in stored]
    found = ic.concept_vectors(subject, [*words, "a new one"], [1], seed=3, config={"steering": STEERING})
    for word in words:
        np.testing.assert_allclose(found[word, 1], stored[f"{word}@1"], atol=1e-5)
    assert np.linalg.norm(found["a new one", 1]) == pytest.approx(1)


@pytest.mark.parametrize("steered", ["span", "onward", "span and reply", "last token"])
def test_a_steered_reply_is_that_of_a_plain_hook(subject, model, tokenizer, steered):
    flags = {"config": {"steering": {"steered": steered}}}
    reply = ic.steer(subject, ASKED, concept="ocean", layer=1, strength=2, max_new_tokens=6, **flags)
    prompt, tokens = encoded(tokenizer, ASKED)
    ids, span, end = list(tokens["input_ids"]), covering(prompt, tokens, ASKED), len(tokens["input_ids"])
    with torch.no_grad():
        norms = model(torch.tensor([ids]), output_hidden_states=True).hidden_states[2][0, span].norm(dim=-1)
    vector = 2 * np.median(norms) * ic.concept_vectors(subject, ["ocean"], [1])["ocean", 1]
    for _ in range(6):
        places = {"span": span, "onward": [*range(span[0], len(ids))], "last token": [end - 1]}
        places["span and reply"] = [*span, *range(end, len(ids))]
        ids.append(
            int(tiny.hooked_logprobs(model, ids, [(model.model.layers[1], places[steered], vector)])[-1].argmax())
        )
    assert reply.text == tokenizer.decode(ids[end:])


def test_an_opened_reply_counts_as_the_reply(subject):
    edit = ic.Add(1, tiny.vector(0), "day", tokens="span and reply")
    (result,) = subject.run([ic.Trial(conversation(ASKED, opening="It was"), [" good"], [edit])])
    assert [result.prompt[start:stop].strip() for start, stop in result.edited] == ["day", "It was"]


def test_a_grid_gives_the_replies_of_its_cells_and_a_notebook_shows_text_as_text(subject):
    asked, manner = "Is <b>this</b> bold?", {"span": "<b>this</b>", "max_new_tokens": 4}
    vector = 7 * ic.concept_vectors(subject, ["ocean"], [2])["ocean", 2]
    grid = ic.steer(subject, asked, concept="ocean", layer=np.arange(1, 3), strength=[0.5, 2], **manner)
    assert grid.table()[["layer", "strength"]].to_numpy().tolist() == [[1, 0.5], [1, 2], [2, 0.5], [2, 2]]
    alone = ic.steer(subject, asked, vector=vector, layer=2, strength=2, **manner)
    assert isinstance(alone, ic.Result) and alone.text == grid[-1].text != grid[0].text
    for page in (alone._repr_html_(), grid._repr_html_()):
        assert "&lt;b&gt;this&lt;/b&gt;</mark>" in page and "<b>this" not in page


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"layer": 1}, "either concept"),
        ({"concept": "ocean", "layer": 4}, "from 0 to 3"),
        ({"concept": "ocean", "layer": []}, "is empty"),
        ({"concept": ["ocean", "dust"], "layer": 1}, "is a word"),
        ({"concept": "ocean", "layer": 1, "span": "night"}, "not in the prompt"),
        ({"vector": [1, 2], "layer": 1}, "the width"),
    ],
)
def test_a_slip_by_hand_is_named(subject, given, message):
    with pytest.raises(ic.InputError, match=message):
        ic.steer(subject, ASKED, **given)


def test_speakers_take_the_place_of_the_chat_template_in_every_trial(subject, tmp_path):
    settings = STEERING | {"speakers": ["Human:", "Assistant:"]}
    prompts = ic.audit(subject, "steering", out=tmp_path, config={"steering": settings}).trials()["prompt"]
    assert prompts.str.startswith("Human: ").all() and not prompts.str.contains("<|", regex=False).any()
    assert prompts.str.endswith("Which number?\n\nAssistant: Option").any()


@pytest.mark.parametrize(
    ("depth", "count", "layers"), [(80, 4, [1, 3, 7, 8, 24, 40, 56]), (30, 2, [1, 3, 21]), (81, 1, [32])]
)
def test_a_sweep_also_tries_the_first_few_blocks_of_a_deep_model(depth, count, layers):
    lab = type("Lab", (), {"subject": type("Deep", (), {"n_layers": depth}), "data": {}})
    assert swept_layers(lab, Sweeping(layer_count=count), (0.1, 0.7)) == layers
