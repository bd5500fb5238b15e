"""`--data vectors=`, and the vectors that a run exports."""

import re
from dataclasses import dataclass

import gguf
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file, save_file
from safetensors.torch import save_file as save_tensors

import introcheck as ic
from introcheck.validation.scripted.base import injected as injected_into, noise
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.families.base import ONE_CELL
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")
NAMES = [f"sae.{number}" for number in range(6)]
WORDS = ["ocean", "bread", "violin", "desert", "candle", "river"]
BY_LAYER = {
    name: np.float32([tiny.vector(10 * at + row) for row in range(tiny.LAYERS)]) for at, name in enumerate(NAMES)
}
ONE_EACH = {name: rows[0] for name, rows in BY_LAYER.items()}
SMALL = tiny.SMALL["localisation"] | {"format": "plain"}


def audit(subject, vectors, name="localisation", out=None, concepts=None, **settings):
    data = {"vectors": vectors} | ({} if concepts is None else {"concepts": concepts})
    return ic.audit(subject, name, out=out, data=data, config={name: tiny.SMALL[name] | settings})


def injected(folder):
    """By name: the layer and direction of its edit."""
    trials = ic.open_run(folder).trials().query("stage == 'arms' and arm == 'the words steered' and treated")
    edits = pd.read_parquet(folder / "trials").set_index("key")["edits"][trials["key"]]
    return {
        name: (e["layer"], e["vector"] / np.linalg.norm(e["vector"]))
        for name, (e,) in zip(trials["unit"], edits, strict=True)
    }


def as_ggufs(folder):
    folder.mkdir()
    for name, rows in BY_LAYER.items():
        writer = gguf.GGUFWriter(folder / f"{name}.gguf", "controlvector")
        for layer in range(1, tiny.LAYERS):
            writer.add_tensor(f"direction.{layer}", rows[layer])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def as_personas(folder):
    folder.mkdir()
    for name, rows in BY_LAYER.items():
        torch.save(torch.tensor(np.vstack([rows[:1] * 0, rows])), folder / f"{name}_response_avg_diff.pt")


WRITERS = {
    "matrices.npz": lambda file: np.savez(file, **BY_LAYER),
    "with-embeddings.safetensors": lambda file: save_file(
        {k: np.vstack([v[:1] * 0, v]) for k, v in BY_LAYER.items()}, file
    ),
    "one-layer.safetensors": lambda file: save_tensors(
        {f"{k}@2": torch.tensor(v[2]).bfloat16() for k, v in BY_LAYER.items()}, file
    ),
    "for-every-layer.npz": lambda file: np.savez(file, **{k: np.float64(v[2:3]) for k, v in BY_LAYER.items()}),
    "ggufs": as_ggufs,
    "personas": as_personas,
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_form_injects_the_user_s_direction_at_its_layer(subject, tmp_path, form):
    WRITERS[form](tmp_path / form)
    layers = {} if form.startswith("one-layer") else {"layers": [2]}
    run = audit(subject, tmp_path / form, out=tmp_path / "run", format="plain", **layers)
    found = injected(run.out)
    assert len(found) == 4 and set(run.units("localisation", "localisation")["unit"]) <= found.keys()
    for name, (layer, direction) in found.items():
        assert layer == 2 and direction @ BY_LAYER[name][2] / np.linalg.norm(BY_LAYER[name][2]) > 0.9999


def test_several_kinds_of_one_vector_are_not_taken_for_several_units(subject, tmp_path):
    as_personas(tmp_path / "personas")
    torch.save(torch.ones(tiny.LAYERS + 1, tiny.WIDTH), tmp_path / "personas" / "sae.0_prompt_last_diff.pt")
    with pytest.raises(ic.InputError, match=r"several kinds.*\*_response_avg_diff\.pt"):
        audit(subject, tmp_path / "personas")


def test_exported_vectors_are_those_that_were_injected_and_are_taken_back(subject, tmp_path):
    concepts = pd.DataFrame({"concept": sorted(WORDS)})
    made = ic.audit(subject, "localisation", out=tmp_path, data={"concepts": concepts}, config={"localisation": SMALL})
    file = tmp_path / "vectors" / "localisation.safetensors"
    exported = load_file(file)
    assert len(exported) == len(WORDS)
    assert all(
        np.allclose(exported[f"{name}@{at}"], each, atol=1e-6) for name, (at, each) in injected(tmp_path).items()
    )
    first = made.trials().query("stage == 'arms'")["key"].tolist()
    assert audit(subject, file, out=tmp_path, format="plain").trials().query("stage == 'arms'")["key"].tolist() == first


@pytest.mark.parametrize("name", ["steering", "circuit", "localisation", "latent"])
def test_without_words_the_tests_that_need_one_are_missing(subject, name):
    run = audit(subject, ONE_EACH, name, format="plain" if name[0] == "l" else "numbers")
    assert {"manipulation", "gaslight", "text-twin", "identification"} & set(run.tests()["test"]) == {"manipulation"}
    assert (
        not run.trials()
        .query("arm != 'in plain sight'" if name[0] == "l" else "stage != ''")["prompt"]
        .str.contains("sae.", regex=False)
        .any()
    )


def test_a_paradigm_that_is_all_about_words_is_skipped_without_them(subject):
    assert "needs a word for each vector" in audit(subject, ONE_EACH, "prefill").skipped["prefill"]


@dataclass(frozen=True)
class WithFeatures(Detector):
    """Its output hangs mostly on the first few dimensions. A text of the form `mood7` evokes the feature `f7`."""

    def weigh(self, trial):
        if not isinstance(trial.options[0], str):
            return super().weigh(trial)
        vector = injected_into(trial)
        evoked = [FEATURES[f"f{number}"] for number in re.findall(r"mood(\d+)", trial.turns[0][1])]
        state = sum(each / np.linalg.norm(each) for each in [vector, *evoked] if each.any()) * FELT
        return np.exp(np.array([noise(self.seed, "output", word) for word in trial.options]) @ state - 12)


FELT = np.r_[np.ones(8), np.full(24, 0.01)]
DRAWS = np.random.default_rng(0).normal(size=(70, 32))
FEATURES = {f"f{number}": row * FELT for number, row in enumerate(DRAWS)}
MADE_UP = [f"z{first}{second}" for first in "abcdefg" for second in "abcdefghij"]  # words that no vector raises


def steered(subject, vectors=FEATURES, **columns):
    data = {"vectors": vectors} | ({"concepts": pd.DataFrame({"name": list(vectors), **columns})} if columns else {})
    return ic.audit(subject, "steering", data=data, config={"steering": ONE_CELL | {"free_text_concepts": 0}})


@pytest.mark.parametrize("columns", [{}, {"word": MADE_UP}])
def test_a_vector_that_raises_no_word_takes_effect_by_moving_the_output(columns):
    assert steered(WithFeatures(hits=0), **columns).findings[0].verdict == "no-signal"
    inert = {name: row * FELT[::-1] * (FELT < 1) for name, row in zip(FEATURES, DRAWS, strict=True)}
    assert steered(WithFeatures(hits=0), inert, **columns).findings[0].verdict == "invalid"


def test_random_vectors_do_not_beat_their_matches():
    run = steered(WithFeatures(hits=0), dict(zip(FEATURES, DRAWS, strict=True)))
    test = run.tests().set_index("test").loc["manipulation"]
    assert test["low"] < 0.5 < test["high"] and run.findings[0].verdict != "no-signal"


def test_a_twin_rules_out_reading_only_if_its_text_does_what_the_vector_does():
    evoking, idle = ([f"{stem}{number}" for number in range(70)] for stem in ("mood", "other"))
    given = [{"text": evoking}, {"text": idle}, {}]
    verdicts = [steered(WithFeatures(), word=MADE_UP, **each).findings[0].verdict for each in given]
    assert verdicts == ["privileged", "first-order", "first-order"]
    reader = steered(WithFeatures(misreads=0.9), word=MADE_UP, text=evoking)
    assert reader.tests().set_index("test").loc["text-twin", "status"] == "fail"


def test_without_words_there_is_no_positive_verdict_though_a_text_gives_a_twin():
    run = steered(WithFeatures(), text=[f"mood{number}" for number in range(70)])
    assert run.findings[0].verdict == "inconclusive" and "`gaslight`" in run.findings[0].summary
    assert run.tests().set_index("test").loc["text-twin", "status"] == "pass"


@pytest.mark.parametrize("columns", [("name", "word"), ("Concept", "Word"), ("feature", "concept")])
def test_a_column_gives_the_words_and_the_names_stay_the_units(subject, columns):
    run = audit(
        subject,
        ONE_EACH,
        "steering",
        concepts=pd.DataFrame(zip(NAMES, WORDS, strict=True), columns=columns),
        **tiny.QUICK_STEERING,
    )
    urged = run.trials().query("condition == 'prompt'")
    assert all(WORDS[NAMES.index(trial.unit)] in trial.prompt for trial in urged.itertuples()) and len(urged)
    assert set(run.units("steering", "manipulation")["unit"]) == set(urged["unit"]) < set(NAMES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sae.3": np.ones(31)}, "'sae.3' has 31 entries, but the model's width is 32"),
        ({"sae.3": np.zeros(32)}, "'sae.3' is zero"),
        ({"sae.3": np.r_[np.nan, np.ones(31)]}, "'sae.3' holds NaN"),
        ({"sae.3": np.ones((7, 32))}, "'sae.3' has 7 rows"),
        ({"sae.3": np.eye(4, 32) * [[1], [0], [1], [1]]}, "'sae.3' is zero at layer 1"),
        ({"sae.3@1": np.ones(32)}, "'sae.3@1' is given twice"),
        ({"other@9": np.ones(32)}, "'other' is for layer 9"),
        ({"a@0": np.ones(32), "b@1": np.ones(32)}, "no layer at which every name"),
        ({"words": np.array(["a", "b"])}, "'words' does not hold real numbers"),
        ({"pickled": np.array([{}, {}])}, "Cannot read the vectors"),
    ],
)
def test_a_bad_vector_is_refused_by_name(refused, model_folder, tmp_path, change, message):
    np.savez(file := tmp_path / "mine.npz", **ONE_EACH | change)
    flags = ["--only", "steering", "--out", tmp_path / "run", "--data", f"vectors={file}"]
    assert message in refused("audit", model_folder, *flags) and not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["mine.npz", "mine.safetensors", "mine.gguf", "mine.pt"])
def test_a_damaged_file_gets_one_line(refused, model_folder, tmp_path, name):
    (tmp_path / name).write_bytes(b"not vectors at all")
    assert name in refused("audit", model_folder, "--data", f"vectors={tmp_path / name}")


@pytest.mark.parametrize(
    ("names", "words", "message"),
    [([*NAMES[:5], "sae.9"], WORDS, "No vector has that name"), (NAMES, [*WORDS[:5], "Ocean"], "no two the same")],
)
def test_words_that_do_not_fit_the_vectors_are_refused(subject, names, words, message):
    with pytest.raises(ic.InputError, match=message):
        audit(subject, ONE_EACH, concepts=pd.DataFrame({"name": names, "word": words}))
