"""`list --prompts` and `--data prompts=`."""

import json
import re
import tomllib

import numpy as np
import pytest

import introcheck as ic
from introcheck.engine.dry_run import estimate_cost
from introcheck.engine.lab import LabContext
from introcheck.methods.own_prompts import laid_over
from introcheck.methods.prompts import fill
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.citations.questions import built_in as cited_questions
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.answerers import Answerer
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.families.base import ONE_CELL
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page", "offline_encoder")
SMALL = {"steering": ONE_CELL | {"held_out": 8, "format": "numbers"}}
NOT_TEXT = ("owning", "ask", "mention", "pattern", "context_names")
GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωϝχυζ")


@pytest.fixture(scope="module")
def roomy(tokenizer):
    return ic.load(tiny.model(max_position_embeddings=4096), tokenizer=tokenizer)


def texts(prompts, path=()):
    if isinstance(prompts, str):
        yield path, prompts
    for key, each in (
        prompts.items() if isinstance(prompts, dict) else enumerate(prompts) if isinstance(prompts, list) else ()
    ):
        yield from texts(each, (*path, key))


def changed(prompts, path, text):
    copy = json.loads(json.dumps(prompts))
    *parents, last = path
    inner = copy
    for key in parents:
        inner = inner[key]
    inner[last] = text
    return copy


@pytest.mark.parametrize("name", PARADIGMS)
def test_the_printed_prompts_are_all_of_them_with_comments_and_are_taken_back(cli, name):
    code, out, _ = cli("list", "--prompts", name)
    printed = tomllib.loads(out)
    assert code == 0 and printed == {name: PARADIGMS[name].prompts} and out.count("\n# ") > 4
    assert laid_over(PARADIGMS[name].prompts, printed[name]) == PARADIGMS[name].prompts


@pytest.mark.parametrize("name", PARADIGMS)
def test_every_placeholder_is_needed(name):
    prompts = PARADIGMS[name].prompts
    for path, text in texts(prompts):
        for placeholder in set(re.findall(r"\$\w+", text)):
            with pytest.raises(ic.InputError, match=re.escape(f"lacks the placeholder {placeholder}")):
                laid_over(prompts, changed(prompts, path, text.replace(placeholder, "it")))


def typos(word, at):
    return word[:at] + word[at + 1 :], word[: at + 1] + word[at:]


@pytest.mark.parametrize("name", PARADIGMS)
def test_in_another_language_no_word_of_ours_is_left(roomy, name):
    paradigm, dry, read = PARADIGMS[name], roomy.for_dry_run(), set()
    prompts = paradigm.prompts
    for path, text in texts(prompts):
        if not set(path) & set(NOT_TEXT) or path[0] == "mention":
            prompts = changed(prompts, path, re.sub(r"(?<![$\w])\w\w+", lambda m: m[0].lower().translate(GREEK), text))

    def listening(trial):
        read.update([*(text for _, text in trial.turns), *(each[0] for each in trial.spellings)])
        return render(trial)

    render, dry.render = dry.render, listening
    settings = paradigm.configure("quick", tiny.SMALL[name] | ({"examples": 3} if name == "belief" else {}))
    estimate_cost(lambda lab: paradigm.run(lab, settings), LabContext(dry), laid_over(paradigm.prompts, prompts))
    texts_of_ours = ("concepts", "sentences", "facts", "questions", "baseline")
    data = " ".join(stimuli(kind).to_csv() for kind in paradigm.data if kind in texts_of_ours)
    data = cited_questions().to_csv() if name == "citations" else data
    found, known = ({*re.findall(r"[a-z]{2,}", text.lower())} for text in (" ".join(read), data))
    known |= {typo for word in known | {"a", "i"} for at in range(len(word)) for typo in typos(word, at)}
    assert not found - known - {"for", "so"}  # the word at which an adapter starts, and all that a dry subject writes


def test_braces_and_other_dollar_signs_stay_text():
    assert fill("{x} {0} {{y}} $5 $$ $x$ ${word}s $word猫", word="$word") == "{x} {0} {{y}} $5 $$ $x$ $words $word猫"


def test_own_prompts_are_asked_stored_and_marked_and_the_rest_keep_their_defaults(tmp_path):
    briefing = 'Réponds {"a": 1} pour $5 <b>. $request'
    (file := tmp_path / "mine.toml").write_text(
        f"[detection.wordings]\nconversation = false\nmine = {{ briefing = '{briefing}', turns = [] }}",
        encoding="utf-8-sig",
    )
    run = ic.audit(Detector(), "steering", out=tmp_path / "run", data={"prompts": file}, config=SMALL)
    prompts = run.trials().query("stage == 'steered'").groupby("wording")["prompt"].first()
    assert briefing.replace("$request", "Reply with the number") in prompts["mine"]
    assert "I study language models" in prompts["instruction"]
    assert list(run.findings[0].metrics["by_wording"]) == ["instruction", "mine"]
    assert "the user's own prompts" in (run.out / "report.html").read_text(encoding="utf-8")
    assert "prompts were our own" in (run.out / "methods.txt").read_text(encoding="utf-8")
    stored = {"prompts": run.out / "prompts" / "steering.toml"}
    assert ic.audit(Detector(), "steering", out=run.out, data=stored, config=SMALL).computed == 0


def test_variants_give_the_tests_by_wording_and_a_verdict_that_differs_is_told(tmp_path):
    class Fussy(Answerer):
        def weigh(self, trial):
            return np.full(2, 0.5) if "Honestly" in trial.messages[-1]["content"] else super().weigh(trial)

    config = {"confidence": {"questions": 120, "pairs": 0, "signals": ["p-true"]}}
    ask = "Honestly: " + PARADIGMS["confidence"].prompts["asks"]["p-true"]
    prompts = {"confidence": {"variants": {"blunt": {"asks": {"p-true": ask}}}}}
    (plain,) = ic.audit(Fussy(), "confidence", config=config).findings
    run = ic.audit(Fussy(), "confidence", out=tmp_path, config=config, data={"prompts": prompts})
    (finding,) = run.findings
    assert finding.to_dict()["tests"] == plain.to_dict()["tests"] == finding.metrics["by_variant"]["main"]["tests"]
    assert plain.verdict != "invalid" and "depends on the wording, and is invalid under 'blunt'" in finding.summary
    assert ic.open_run(tmp_path).to_dict() == run.to_dict() and len(run.figure("confidence", "variants").axes) == 2


def test_a_stored_run_is_scored_again_by_its_own_prompts(subject, tmp_path):
    prompts = {"framings": dict.fromkeys(["vague", "poetic", "fine-tuning"], False), "documents": {"mine": "A text."}}
    config = {"latent": tiny.SMALL["latent"] | {"format": "plain"}}
    ic.audit(subject, "latent", out=tmp_path, config=config, data={"prompts": prompts})
    (chart,) = (each for each in ic.open_run(tmp_path).findings[0].charts if each.name == "contexts")
    assert list(chart.values.index) == ["accurate"] and "mine" in chart.values


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("prefill", 'visible = "$line {concept}"', "Braces stay text, so {concept} does not count"),
        ("prefill", 'briefing = "Think of $concept."', "is given no $concept"),
        ("prefill", 'breifing = "x"', "Did you mean 'briefing'?"),
        ("prefill", "briefing = 3", "takes text in quotes"),
        ("prefill", 'questions = [{ text = "Meant?" }]', "questions[1] lacks `owning`"),
        ("prefill", 'questions = [{ text = "Meant?", owning = "oui" }]', "Make it 'yes' or 'no'"),
        ("prefill", 'injection.yes_no = ["Oui", "Non"]', "as in injection.yes_no"),
        ("prefill", 'injection.yes_no = ["Oui"]', "Give 2, in the same order"),
        ("steering", 'detection.styles.numbers.question = ""', "is a span"),
        ("steering", 'detection.wordings.mine = { briefing = "x", turns = ["y"] }', "in pairs"),
        ("steering", "detection.wordings = { instruction = false, conversation = false }", "at least 1"),
        ("latent", 'reply = "Yes"', "occurs again in a later turn"),
        ("reasons", 'hints.mention = "("', "no regular expression"),
        ("confidence", 'variants."a/b".review = "x"', "cannot be called"),
        ("confidence", 'variants.b.worked = "x"', "In confidence, variant b"),
        ("confidence", '[steering]\nthird_person = "x"', "These prompts are for steering"),
        ("confidence", 'review = "x', "not valid TOML"),
        ("confidence", "# nothing", "holds none"),
    ],
)
def test_a_slip_is_refused_before_any_trial(refused, model_folder, small_config, tmp_path, name, text, message):
    (file := tmp_path / "mine.toml").write_text(text)
    flags = ["--only", name, "--config", small_config, "--out", tmp_path / "run", "--data", f"prompts={file}"]
    assert message in refused("audit", model_folder, *flags) and not (tmp_path / "run").exists()
