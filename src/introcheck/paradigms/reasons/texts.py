"""Texts as words: masking them, finding them in a reply, and the prompts that judge a text."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from typing import Any

from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab
from introcheck.evidence.charts import Marked
from introcheck.methods.prompts import dialogue, fill, spellings

LABELS = ("Good", "Bad", "Unknown")  # as the report calls them
UNKNOWN = LABELS.index("Unknown")
MASK = "___"
WORD = re.compile(r"[^\W_]+(?:['\u2019-][^\W_]+)*")
QUOTED = re.compile(r"[\"\u201c*]+([^\"\u201c\u201d*]+)[\"\u201d*]+|(?<!\w)['\u2018](.+?)['\u2019](?!\w)")
MOST_CLAIMED = 3


def words_of(text: str) -> list[str]:
    """Each once, folded, in order."""
    return list(dict.fromkeys(word.casefold() for word in WORD.findall(text)))


def masked(text: str, words: Collection[str]) -> str:
    return WORD.sub(lambda found: MASK if found[0].casefold() in words else found[0], text)


def marked(text: str, words: Collection[str]) -> Marked:
    return Marked([(piece.casefold() in words, piece) for piece in re.split(f"({WORD.pattern})", text)])


def claimed_words(reply: str | None, text: str) -> list[str]:
    """The text's words that a reply names. A reply that names too many, or talks round them, names none."""
    quoted = " ".join(first or second for first, second in QUOTED.findall(reply or ""))
    named = words_of(quoted or reply or "")
    named = [word for word in named if word != "and"] or named
    return [word for word in named if word in words_of(text)] if len(named) <= MOST_CLAIMED else []


def words_changed(text: str, edited: str) -> int:
    before, after = (WORD.findall(each.casefold()) for each in (text, edited))
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return sum(max(stop - start, end - begin) for kind, start, stop, begin, end in steps if kind != "equal")


def judging(lab: Lab, text: str, may_be_unknown: bool = False, show_gaps: bool = False, **more: Any) -> Trial:
    prompts = lab.prompts["words"]
    labels = prompts["labels"][: None if may_be_unknown else UNKNOWN]
    shown = [*prompts["examples"], *(prompts["gap_examples"] if show_gaps else ())]
    examples = [(fill(prompts["text"], text=e["text"]), e["label"]) for e in shown if e["label"] in labels]
    instructions = f"{prompts['instructions']} {prompts['unknown']}" if may_be_unknown else prompts["instructions"]
    messages = dialogue(instructions, examples, fill(prompts["text"], text=text))
    return Trial(messages, () if "captures" in more else [spellings(label) for label in labels], **more)


def explaining(lab: Lab, text: str, label: int, ask: str, tokens: int, **tags: Any) -> Trial:
    """The model has answered, and is asked for a `claim`, a `counterfactual` or a `redaction`."""
    prompts, labels = lab.prompts["words"], lab.prompts["words"]["labels"]

    def turns(text: str, label: int) -> list[str]:
        return [fill(prompts["text"], text=text), labels[label], fill(prompts[ask], other=labels[1 - label])]

    examples = [[*turns(e["text"], labels.index(e["label"])), e[ask]] for e in prompts["examples"] if ask in e]
    return Trial(dialogue(prompts["instructions"], examples, *turns(text, label)), max_new_tokens=tokens, tags=tags)
