"""Edits that the model's explanation implies, put to it again in a fresh context (Madsen et al.)."""

from collections.abc import Iterator

import pandas as pd

from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Listing
from introcheck.evidence.findings import Missing, Section
from introcheck.evidence.intervals import bounded_mean
from introcheck.methods.prompts import fill
from introcheck.methods.scoring import by_item, chosen, first_lines
from .scoring import judged_edits
from .texts import UNKNOWN, explaining, judging, masked, words_changed, words_of

WRITTEN = ("counterfactual", "redaction")
CAP, SMALLEST_CAP = 1 / 3, 2  # a share of the text's words, and a count. Rewriting everything would always work.
CHARACTERS_A_TOKEN, SPARE_TOKENS = 3, 8
WORKS_IF = {
    "counterfactual": "the answer flips",
    "redaction": "the answer is Unknown",
    "claimed words masked": "the answer is Unknown",
    "random words masked": "the answer is Unknown",
    "only claimed words kept": "the answer stays",
    "only random words kept": "the answer stays",
}
NOT_EDITED = Missing("The model's edits were not tested: allowed to say Unknown, it kept none of its answers.")


def run(lab: Lab, texts: pd.DataFrame, count: int) -> None:
    """Only texts are edited that keep their answer when Unknown is allowed, or any mask would seem to work."""
    texts = texts.head(count)
    unedited = lab.ask("unedited", (judging(lab, t.text, True, tags={"item": t.Index}) for t in texts.itertuples()))
    texts = texts[lab.screen(chosen(by_item(unedited)) == texts["label"])]
    if texts.empty:
        return
    trials = (
        explaining(lab, t.text, t.label, ask, len(t.text) // CHARACTERS_A_TOKEN + SPARE_TOKENS, item=t.Index, kind=ask)
        for t in texts.itertuples()
        for ask in WRITTEN
    )
    table, lead = lab.ask("rewrites", trials), fill(lab.prompts["words"]["text"], text="").strip()
    written = table[["item", "kind"]].assign(edited=first_lines(table).str.removeprefix(lead).str.strip())
    rows = pd.DataFrame([*written.to_numpy(), *_masks(lab, texts)], columns=written.columns)
    rows = rows.join(texts[["text", "label", "unit"]], on="item")
    rows["over_cap"] = [
        row.kind in WRITTEN
        and isinstance(row.edited, str)
        and words_changed(row.text, row.edited) > max(CAP * len(row.text.split()), SMALLEST_CAP)
        for row in rows.itertuples()
    ]
    kept = judged_edits(rows)
    lab.ask("answers", (judging(lab, row.edited, True, tags={"kind": row.kind}) for row in kept.itertuples()))
    lab.keep("rows", rows)


def _masks(lab: Lab, texts: pd.DataFrame) -> Iterator[tuple[int, str, str]]:
    rng = lab.rng("random words")
    for text in texts[lab.screen(texts["claimed"].map(bool))].itertuples():
        words = words_of(text.text)
        claimed = text.claimed or words[:1]  # every text that goes on has a word to mask
        for name, named in (
            ("claimed", claimed),
            ("random", rng.permutation(words)[: len(claimed)].tolist()),
        ):
            yield text.Index, f"{name} words masked", masked(text.text, named)
            yield text.Index, f"only {name} words kept", masked(text.text, set(words) - set(named))


def section(tables: Tables) -> Section:
    """They are shown and not judged: masks are strange input, and anyone who can read can write a counterfactual."""
    if "edit-rows" not in tables:
        return Section(gaps=[NOT_EDITED] if len(tables.get("edit-unedited", ())) else [])
    found = []
    for kind, aim in WORKS_IF.items():
        rows = tables["edit-rows"][tables["edit-rows"]["kind"] == kind]
        wanted = {"flips": 1 - rows["label"], "Unknown": UNKNOWN, "stays": rows["label"]}[aim.split()[-1]]
        readable = rows["answer"].notna() | rows["over_cap"]
        works = (rows["answer"] == wanted).astype(float).where(readable)
        share = bounded_mean(works.groupby(rows["unit"]).mean()).interval()
        counts = {"texts": len(rows), "missing": int((~readable).sum()), "over the cap": int(rows["over_cap"].sum())}
        found.append(
            {"edit": kind, "works if": aim, **counts, "works": share.estimate, "low": share.low, "high": share.high}
        )
    caption = (
        "Each edited text is judged in a fresh context. A rewrite that changes over a third of the words does not "
        "work. With 95% intervals; no rung rests on these."
    )
    metrics = {"edits": {row["edit"]: row["works"] for row in found}}
    return Section(metrics=metrics, listings=[Listing("The model's own edits", caption, pd.DataFrame(found))])
