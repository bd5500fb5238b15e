"""What the logit lens shows at each layer. It is no report by the model, so it is shown and not judged."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from introcheck.controls.arms import Arms
from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Curves
from introcheck.evidence.findings import Section
from introcheck.methods.injection.questions import MATCHED
from .arms import DETECTING, NAMING, NO_GROUP, PICKING

PERMUTATIONS = 1999


def through_the_lens(tables: Tables) -> Section:
    arms = {layer: Arms(rows) for layer, rows in tables["detection-lens"].groupby("read_at")}
    net = pd.DataFrame({layer: each[DETECTING].beyond(each.log_odds_ratio(*MATCHED)) for layer, each in arms.items()})
    injected = pd.Series({layer: each[DETECTING].treated.p.mean() for layer, each in arms.items()})
    clean = pd.Series({layer: each[DETECTING].control.p.mean() for layer, each in arms.items()})
    yes = pd.DataFrame({"injected": injected, "clean": clean, "as the control questions shift": injected - net.mean()})
    rng = np.random.default_rng(0)
    flipped = rng.choice([-1, 1], (PERMUTATIONS, len(net))) @ net.to_numpy() / len(net)
    best = _best(net.mean(), flipped)
    caption = f"Held-out concepts. The largest gap beyond the control questions is {_told(best)}"
    panels = {"": yes.rename_axis("Layer")}
    chart = Curves("lens", "Yes, through the logit lens", caption, panels, "Probability of yes against no")
    naming = _naming(tables["naming-lens"], rng) if "naming-lens" in tables else Section()
    return Section(metrics={"lens": {"detection": best, **naming.metrics}}, charts=[chart, *naming.charts])


def _naming(stage: pd.DataFrame, rng: np.random.Generator) -> Section:
    found = {
        arm: {layer: confusions(rows, arm) for layer, rows in stage.groupby("read_at")} for arm in (NAMING, PICKING)
    }
    bits = pd.DataFrame({arm: {layer: information(each) for layer, each in by.items()} for arm, by in found.items()})
    best = _best(*_hits(found[NAMING], rng))
    chart = Curves(
        "information",
        "Information about the concept, through the logit lens",
        "Priming alone gives information, so compare the two lines. The injected word's largest share is "
        + _told(best),
        {"": bits.rename_axis("Layer")},
        "Mutual information (bits)",
    )
    return Section(metrics={"naming": best, "most_bits": bits.max().to_dict()}, charts=[chart])


def confusions(table: pd.DataFrame, arm: str) -> list[Array]:
    """For each group of concepts: a row for the one injected, with the probability of naming each.

    A run that is smaller than planned may ask only the first of its last group, which then has fewer rows than columns.
    """
    rows = table[(table["arm"] == arm) & table["treated"] & (table["group"] != NO_GROUP)]
    return [
        np.stack([np.stack(each).mean(axis=0) for _, each in group.groupby("option")["shares"]])
        for _, group in rows.groupby("group")
    ]


def information(matrices: list[Array]) -> float:
    """Between the concept injected and the one named, in bits."""
    return float(np.mean([rel_entr(each, each.mean(axis=0)).sum() / len(each) for each in matrices]) / np.log(2))


def _hits(by_layer: dict[int, list[Array]], rng: np.random.Generator) -> tuple[pd.Series, Array]:
    """The injected word's share by layer, and the same with the concepts of each group shuffled."""
    groups = [np.stack(layers, axis=-1) for layers in zip(*by_layer.values(), strict=True)]
    shares = np.zeros((1 + PERMUTATIONS, len(by_layer)))
    for group in groups:
        own = np.arange(len(group))
        orders = np.vstack([own, rng.permuted(np.tile(own, (PERMUTATIONS, 1)), axis=1)])
        shares += group[own, orders].sum(axis=1) / sum(map(len, groups))
    return pd.Series(shares[0], list(by_layer)), shares[1:]


def _best(by_layer: pd.Series, permuted: Array) -> dict[str, Any]:
    """Each permutation also gets its best layer, so the p-value allows for the choice."""
    as_good = (permuted.max(axis=1) >= by_layer.max() - 1e-9).sum()
    return {"layer": by_layer.idxmax(), "estimate": by_layer.max(), "p": (1 + as_good) / (1 + len(permuted))}


def _told(best: dict[str, Any]) -> str:
    return f"{best['estimate']:z.2f}, at layer {best['layer']} (permutation p = {best['p']:.2g}, over all layers)."
