"""One paradigm from its trials to its finding, in one look at the data or in several."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from introcheck.controls.validity import needing_plain_sight
from introcheck.engine.growth import Growth
from introcheck.engine.lab import SPARED, Lab, LabContext
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Finding, Section
from introcheck.evidence.intervals import spending
from introcheck.evidence.looks import LOOKS, WHOLE, Look, decided, needs_no_more_controls, reaches_controls, spent_at
from introcheck.evidence.reproduction import Published
from introcheck.methods.injection.concepts import with_names
from introcheck.methods.injection.grid import Sweeping
from introcheck.methods.levels import level_listings
from introcheck.methods.scoring import unanswered_listings
from introcheck.methods.sheets import prompts_table
from . import variants
from .base import Paradigm
from .own import in_place_of_code
from .registry import PARADIGMS
from .sizes import size_number, size_tables, with_advice

LOOK = "look"  # the table of a run that could stop early
PROTOCOL = "protocol"  # the table of what was published
NO_EARLY_LOOK = "{} cannot stop early, so all of it was run."


def run_paradigm(
    paradigm: Paradigm, settings: Any, context: LabContext, growth: Growth, stop_early: bool = False
) -> tuple[Lab, Tables]:
    """The lab of the last look at the main prompts, and the outcomes to store."""
    context = deployed_for(settings, context)
    if stop_early and not context.folder and context.remembered is None:
        context = replace(context, remembered={})
    lab, tables = _in_looks(paradigm, settings, context, growth, stop_early)
    for name, prompts in paradigm.variants.items():
        other, more = _in_looks(replace(paradigm, prompts=prompts), settings, context, growth, stop_early)
        tables = {**tables, **variants.prefixed(name, more)}
        lab.notes |= other.notes
    return lab, tables


def deployed_for(settings: Any, context: LabContext) -> LabContext:
    """An injection paradigm may do without the chat template."""
    if not (isinstance(settings, Sweeping) and settings.speakers):
        return context
    return replace(context, deployment=replace(context.deployment, speakers=settings.speakers))


def _in_looks(
    paradigm: Paradigm, settings: Any, context: LabContext, growth: Growth, stop_early: bool
) -> tuple[Lab, Tables]:
    """Each look asks again, and gets earlier answers back."""

    def run(context: LabContext) -> Lab:
        lab = Lab(context, paradigm.name, paradigm.prompts, Growth(growth.budgeted, growth.past))
        paradigm.run(lab, settings)
        return lab

    def outcomes(lab: Lab, number: int | None = None) -> Tables:
        tables = with_names(lab.tables, lab.data) if "vectors" in lab.data.keys() & paradigm.data else lab.tables
        look = {} if number is None else {LOOK: pd.DataFrame([vars(_look(lab, number))])}
        scored = paradigm.outcomes({**tables, **size_tables(lab.growth, settings), **_own_prompts(paradigm), **look})
        if paradigm.name in PARADIGMS:
            return scored
        with spending(_spent(scored)):
            return {**scored, **in_place_of_code(paradigm, scored, context.margin)}

    def is_settled(number: int, lab: Lab) -> bool:
        return needs_no_more_controls(finding_of(paradigm, outcomes(lab, number), context.margin))

    def at_look(number: int, spares_controls: bool) -> tuple[Lab, Tables, Finding]:
        look, settled = LOOKS[number], partial(is_settled, number)
        with spending(look.spends):
            lab = run(replace(context, share=look.units, is_settled=settled, spares_controls=spares_controls))
        tables = outcomes(lab, number)
        return lab, tables, finding_of(paradigm, tables, context.margin)

    if not stop_early:
        lab = run(context)
        return lab, outcomes(lab)
    for number in range(len(LOOKS)):
        lab, tables, finding = at_look(number, spares_controls=True)
        is_last = _look(lab, number).units == 1
        if SPARED in tables and reaches_controls(finding, is_last):
            lab, tables, finding = at_look(number, spares_controls=False)
        if is_last or decided(finding):
            break
    if not lab.shares_asked:
        lab.notes.add(NO_EARLY_LOOK.format(paradigm.name))
    return lab, tables


def _look(lab: Lab, number: int) -> Look:
    """One that has every unit may spend all that earlier looks have not."""
    if (units := min(lab.shares_asked, default=1)) < 1:
        return replace(LOOKS[number], units=units)
    return replace(WHOLE, spends=round(1 - sum(each.spends for each in LOOKS[:number]), 9))


def _spent(outcomes: Tables) -> float:
    """The share of an interval's usual misses that this look at the data may have."""
    return float(outcomes[LOOK]["spends"][0] if LOOK in outcomes else WHOLE.spends) * spent_at(size_number(outcomes))


def _own_prompts(paradigm: Paradigm) -> Tables:
    is_edited = paradigm.name in PARADIGMS and paradigm.prompts != PARADIGMS[paradigm.name].prompts
    return prompts_table(paradigm.prompts) if is_edited else {}


def scored_again(paradigm: Paradigm, tables: Tables) -> Tables:
    """By today's graders, under each variant of the prompts."""
    main, others = variants.apart(tables)
    scored = dict(paradigm.outcomes(main))
    for name, each in others.items():
        scored |= variants.prefixed(name, paradigm.outcomes(each))
    return scored


def finding_of(paradigm: Paradigm, outcomes: Tables, margin: float) -> Finding:
    main, others = variants.apart(outcomes)
    finding = _at_its_look(paradigm, main, margin)
    if finding.reproduction and PROTOCOL in main:
        published = Published(**main[PROTOCOL].to_dict("records")[0])
        finding = replace(finding, reproduction=finding.reproduction.beside(published))
    return variants.beside(finding, {name: _at_its_look(paradigm, each, margin) for name, each in others.items()})


def _at_its_look(paradigm: Paradigm, outcomes: Tables, margin: float) -> Finding:
    number, spends = size_number(outcomes), _spent(outcomes)
    with spending(spends):
        finding = needing_plain_sight(paradigm.finding(outcomes, margin))
    level, metrics, caveats = 1 - 0.05 * spends, dict[str, float](), [finding.caveat]
    if LOOK in outcomes:
        units = outcomes[LOOK]["units"][0]
        metrics |= {"share_of_units": units, "level_of_this_look": level}
        caveats += [f"the run stopped early, at {units:.0%} of its {finding.unit}"] if units < 1 else []
    if SPARED in outcomes:
        caveats.append(
            f"the controls have only {outcomes[SPARED]['units'][0]} {finding.unit}, as the verdict needs none"
        )
    if number > 1:
        metrics |= {"look": number, "level_of_this_look": level}
        caveats.append(f"this is look {number} at the data, so its intervals are widened to {100 * level:.4g}%")
    listings = [*finding.listings, *level_listings(outcomes), *unanswered_listings(outcomes)]
    finding = replace(finding, caveat="; ".join(filter(None, caveats)), listings=listings)
    return with_advice(finding, outcomes, spends).extended(Section(metrics=metrics))
