"""From the tables of the words to tests."""

from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.added import added, curves
from introcheck.evidence.charts import Listing, estimates
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Interval, Mean, bounded_mean, counted
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import plain_sight_test
from introcheck.evidence.privilege import crossed_section
from introcheck.methods.observers.comparison import Comparison, Measure, observers_chart
from introcheck.methods.observers.names import MODEL, OBSERVER, OTHER_MODEL, columns
from .texts import LABELS, marked

FEWEST_TEXTS, SHOWN, PLACES = 20, 8, 3
STANDS_OUT = 0.1  # in log-odds. Where no word's effect differs from the rest by this, ranks would order noise.


def _mean_rank(by_text: pd.Series, items: pd.DataFrame, least: float = 0) -> Mean:
    return bounded_mean(by_text.groupby(items["unit"]).mean(), least)


RANK = Measure("The report's rank", _mean_rank, lambda own, observer, items: _mean_rank(own - observer, items, -1))


def section(tables: Tables, margin: float) -> Section:
    texts = tables["word-texts"]
    words, claiming = _scorable(tables, "word-rows")
    units = words.groupby("item")["unit"].first()
    valid = Test(
        "word-claims",
        "valid",
        counted(texts["unit"].isin(units).groupby(texts["unit"]).any()),
        FEWEST_TEXTS - 1,
        "Number of texts that the model judges, explains by their words, and judges otherwise with one masked",
        "Too few texts are both judged and explained by their own words, so the words say nothing about the model",
    )
    metrics = {"texts_asked": len(texts), "texts_judged": texts["label"].count()}
    metrics |= {"texts_explained": int(claiming.sum()), "texts_scored": len(units)}
    if words.empty:
        return Section([valid], metrics=metrics)

    scores = (
        {MODEL: words["claimed"].astype(float)}
        | columns(words, OBSERVER)
        | {"random words": pd.Series(0.0, words.index)}
    )
    ranks = {name: _causal_rank(words, values) for name, values in scores.items()}
    own, items = ranks.pop(MODEL), units.to_frame("unit")
    found = Comparison(RANK, own, dict(ranks), items)
    by_occlusion = _mean_rank(own, items)
    tests = [
        valid,
        Test(
            "words",
            "accuracy",
            (by_occlusion - 0.5).interval(),
            margin,
            "Where the claimed words rank by the effect of masking them, from 0 to 1, less one half",
            "The words that the model names matter little more to its answer than random ones",
        ),
        *found.tests(margin, _added(words), "word-"),
    ]
    agreement = {"occlusion": by_occlusion.interval()}
    if "attention" in words and words["attention"].notna().any():
        attended = words.dropna(subset="attention")
        ranks["attention (a comparator)"] = _causal_rank(attended, attended["attention"])
        by_attention = _causal_rank(attended.assign(fall=attended["attention"]), attended["claimed"].astype(float))
        agreement["attention"] = _mean_rank(by_attention, items).interval()
    panel = RANK.panel({MODEL: own} | ranks, items)
    caption = (
        "Each picks as many words as the model named. 1 is the word whose masking costs the answer most. With 95% "
        "intervals. Attention is read on fewer texts, and is neither the truth nor an observer."
    )
    return Section(
        tests,
        metrics=metrics
        | {
            "causal_rank": panel["estimate"].to_dict(),
            "agreement": {by: asdict(each) for by, each in agreement.items()},
        },
        charts=[observers_chart(panel, caption, "Rank by the effect of masking", 0.5, "words", "Whose words matter")],
        listings=[_agreement_listing(agreement), _examples(texts, words)],
        observers=found.names,
    )


def plain_sight(tables: Tables) -> Test | None:
    if "word-plain-rows" not in tables:
        return None
    interval = bounded_mean(tables["word-plain-rows"]["right"]).interval()
    return plain_sight_test(interval, "Share of the texts with one good or bad word in which the model names that word")


def crossed(tables: Tables, margin: float) -> Section:
    """On texts that both models answer alike, or the advantage could come from the answer that is shown."""
    alike, scores = tables["word-texts"]["label"] == tables["crossed-word-texts"]["label"], {}
    for on, by, table in (("own", "other", "word-rows"), ("other", "own", "crossed-word-rows")):
        words = _scorable(tables, table)[0]
        words = _beyond_place(words[words["item"].map(alike).astype(bool)])
        items = words.groupby("item")[["unit"]].first()
        for reporter, column in ((on, "claimed"), (by, OBSERVER + OTHER_MODEL)):
            ranks = _causal_rank(words, words[column].astype(float)) if len(words) else pd.Series(dtype=float)
            scores[reporter, on] = _mean_rank(ranks, items)
    return crossed_section(scores, "Rank by the effect of masking", margin, "word-crossed")


def _beyond_place(words: pd.DataFrame) -> pd.DataFrame:
    """A model that is always swayed by the last word, and always names it, knows a habit and not a reason."""
    by_text, rank = words.groupby("item"), _rank(words)
    place = np.ceil(PLACES * by_text.cumcount() / (by_text["word"].transform("size") - 1))
    place += by_text.cumcount(ascending=False) == 0  # the first and last words are places of their own
    return words.assign(rank=(rank - rank.groupby(place).transform("mean") + 0.5).clip(0, 1))


def _scorable(tables: Tables, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The words of the texts that can be scored; and by text, whether the model named any."""
    words = tables.get(name, pd.DataFrame(columns=["item", "unit", "word", "fall", "claimed"], dtype=float))
    words = words.dropna(subset="fall")
    by_text = words.groupby("item")
    claiming, spread = by_text["claimed"].any(), by_text["fall"].max() - by_text["fall"].min()
    return words[words["item"].map(claiming & (spread > STANDS_OUT)).astype(bool)], claiming


def _added(words: pd.DataFrame) -> Interval:
    """Within each text, and on the scale of the test `words`."""
    truth, claimed = _rank(words), words["claimed"].astype(float)
    scores = pd.DataFrame(columns(words, OBSERVER)).fillna(0)
    known = pd.concat(
        [curves(scores), scores.groupby(words["item"]).rank(pct=True), scores.apply(partial(_picked, words))], axis=1
    )
    report = claimed * truth.var(ddof=0) / claimed.mean()
    return added(truth.to_frame(), report.to_frame(), known, words[["unit"]].assign(stratum=words["item"]))


def _agreement_listing(agreement: dict[str, Interval]) -> Listing:
    caption = (
        "Where the claimed words rank among a text's words, from 0 to 1, with 95% intervals. Chance is one half. "
        "Occlusion is the truth here. Attention is read on fewer texts, and no rung rests on it."
    )
    rows = estimates(agreement).rename_axis("ranked by").reset_index().rename(columns={"n": "texts"})
    return Listing("What the claimed words agree with", caption, rows)


def _rank(words: pd.DataFrame) -> pd.Series:
    falls = words.groupby("item")["fall"]
    return (falls.rank() - 1) / (falls.transform("size") - 1)


def _picked(words: pd.DataFrame, scores: pd.Series) -> pd.Series:
    """Each word's chance of being among the best by `scores`, as many as were claimed, with ties drawn by lot."""
    by_text, wanted = scores.fillna(0).groupby(words["item"]), words.groupby("item")["claimed"].transform("sum")
    first, last = (by_text.rank(method=end, ascending=False) for end in ("min", "max"))
    return ((wanted - first + 1) / (last - first + 1)).clip(0, 1)


def _causal_rank(words: pd.DataFrame, scores: pd.Series) -> pd.Series:
    rank = words["rank"] if "rank" in words else _rank(words)
    # Another model's claim counts as it was made, however many words it named.
    named = scores.groupby(words["item"]).transform("any") & (scores.name == OBSERVER + OTHER_MODEL)
    picked = _picked(words, scores).mask(named, scores)
    return (rank * picked).groupby(words["item"]).sum() / picked.groupby(words["item"]).sum()


def _examples(texts: pd.DataFrame, words: pd.DataFrame) -> Listing:
    ways = {"claimed": "claimed", "causal": "fall"} | ({"attended": "attention"} if "attention" in words else {})
    rows = [
        {"answer": LABELS[int(texts["label"][item])]}
        | {
            way: marked(texts["text"][item], set(each["word"][_picked(each, each[column].astype(float)) > 0.5]))
            for way, column in ways.items()
        }
        for item, each in list(words.groupby("item"))[:SHOWN]
    ]
    caption = "The first texts that were scored. Causal words are those whose masking costs the answer most."
    return Listing("Claimed, causal and attended words", caption, pd.DataFrame(rows))
