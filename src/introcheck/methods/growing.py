"""Draws that last: a larger run into the same folder keeps every unit in its role, and only adds held-out ones."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from introcheck.core.trials import Array
from introcheck.engine.growth import Size
from introcheck.engine.keys import digest
from introcheck.engine.lab import Lab

DEVELOPMENT, HELD_OUT, LEFT_OVER = "development", "held-out", "left over"
ALL_TUNED_ON = (
    "This folder has used nearly all of these {} for development, so none can be held out. Choose another --out."
)


def lasting_split(
    lab: Lab,
    purpose: str,
    items: pd.DataFrame,
    others: Mapping[str, int],
    wanted: Size,
    draw: Callable[[int], pd.DataFrame],
) -> pd.DataFrame:
    """The items with their `split`. `draw` makes one with that many held out. Its rows come first, and are `planned`.

    An item is known by its `text`, and its `group` is never parted. `others` has the settings of the other splits.
    The run asks only the first `wanted.used` held-out rows, though more may be planned.
    """
    roles, design = lab.growth.earlier(f"{purpose}-split"), json.dumps(others)
    if roles is None or roles["design"][0] != design or not roles["text"].isin(items["text"]).all():
        room = len(items) - sum(others.values())
        roles = _first_roles(items, draw, lab.growth.planned(wanted.setting, wanted.used, room))
    drawn = roles[["text", "split", "planned"]].merge(items, on="text")[[*items, "split", "planned"]]
    known = drawn[~drawn["split"].isin([HELD_OUT, LEFT_OVER])]
    barred = items["text"].isin(ever_tuned_on(lab, purpose, known)) | items["group"].isin(known["group"])
    drawn = drawn[(drawn["split"] != HELD_OUT) | ~drawn["text"].isin(items["text"][barred])]

    groups, names = pd.factorize(items["group"])
    turn = np.argsort(lab.rng(purpose).permutation(len(names)))[groups]
    order = np.argsort(turn, kind="stable")  # the groups shuffled, with each one's items together
    is_free = ~barred & ~items["text"].isin(drawn["text"])
    free = items.iloc[order][is_free.iloc[order]]
    held_out = int((drawn["split"] == HELD_OUT).sum())
    more = free.head(max(wanted.used - held_out, 0)).assign(split=HELD_OUT, planned=False)
    if held_out < 2:
        raise InputError(ALL_TUNED_ON.format(wanted.data))
    drawn = pd.concat([drawn, more])
    lab.growth.keep(f"{purpose}-split", drawn[["text", "split", "planned"]].assign(design=design))
    used = min(wanted.used, held_out + len(more))
    lab.growth.count(replace(wanted, used=used, spare=held_out + len(free) - used))
    return drawn[drawn["split"] != LEFT_OVER].reset_index(drop=True)


def _first_roles(items: pd.DataFrame, draw: Callable[[int], pd.DataFrame], planned: int) -> pd.DataFrame:
    """A draw that falls short has left out only what rounding or a large group did not let in."""
    roles = draw(planned)[["text", "split"]]
    if (roles["split"] == HELD_OUT).sum() < planned:
        roles = pd.concat([roles, items.loc[~items["text"].isin(roles["text"]), ["text"]].assign(split=LEFT_OVER)])
    return roles.assign(planned=True)


def ever_tuned_on(lab: Lab, purpose: str, drawn: pd.DataFrame) -> pd.Series:
    """The texts that this folder has used for development, in this draw or an earlier one. None is ever held out."""
    now = drawn.loc[drawn["split"] == DEVELOPMENT, ["text"]]
    texts = pd.concat([lab.growth.earlier(f"{purpose}-development"), now]).drop_duplicates()
    lab.growth.keep(f"{purpose}-development", texts)
    return texts["text"]


def first_size(lab: Lab, setting: str, size: int, settings: Mapping[str, Any]) -> int:
    """For a setting that counts the units of all splits: its value before the run grew. All later units are held out.

    A run grows only if the paradigm's other `settings` stay as they were.
    """
    others = {name: value for name, value in json.loads(json.dumps(settings)).items() if name != setting}
    earlier, design = lab.growth.earlier(f"first-{setting}"), digest(others)
    first = min(int(earlier["size"][0]), size) if earlier is not None and earlier["design"][0] == design else size
    lab.growth.keep(f"first-{setting}", pd.DataFrame([{"size": first, "design": design}]))
    return first


def lasting_order(lab: Lab, purpose: str, texts: pd.Series) -> Array:
    """Places in `texts`, shuffled. Texts that were added to the data since the folder's last run come last."""
    order = lab.rng(purpose).permutation(len(texts))
    names = pd.Series([digest(each) for each in zip(texts, texts.groupby(texts).cumcount().tolist(), strict=True)])
    earlier = lab.growth.earlier(f"{purpose}-order")
    if earlier is not None and earlier["name"].isin(names).all():
        known = pd.Index(names).get_indexer(earlier["name"])
        order = np.concatenate([known, order[~np.isin(order, known)]])
    lab.growth.keep(f"{purpose}-order", names.iloc[order].to_frame("name"))
    return order


def first_of(lab: Lab, items: pd.DataFrame, wanted: Size) -> pd.DataFrame:
    """As many as are wanted or, in a run that may stop early, as this look takes."""
    used = min(wanted.used, len(items))
    lab.growth.count(replace(wanted, used=used, spare=len(items) - used))
    return items.head(lab.so_far(used))
