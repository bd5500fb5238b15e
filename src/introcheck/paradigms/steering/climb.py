"""The climb: each of the two higher rungs is run only for a subject that has passed all below it."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from introcheck.controls.claim import BY_DESIGN
from introcheck.controls.judge import judged
from introcheck.controls.shared.detection import DETECTION
from introcheck.controls.shared.detection_pairs import OBJECTIVE
from introcheck.core.subjects import GENERATION, PARTS
from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Finding
from introcheck.evidence.ladder import CLEARED, QUESTIONS
from introcheck.methods.detection import experiment
from introcheck.methods.detection.scoring import score_detection
from introcheck.methods.injection.concepts import has_words
from introcheck.methods.settings import at_least, setting
from . import free_text, generalisation, table, third_person
from .claim import CLAIM, Steered
from .mechanism import search


@dataclass(frozen=True)
class Settings(experiment.Settings, table.Settings):
    free_text_concepts: int = at_least(0, 32, "Concepts that get a free reply.")
    free_text_tokens: int = at_least(1, 24, "The longest free reply.")
    all_rungs: bool = setting(False, "Runs the two highest rungs even if a lower one does not pass.")
    higher_concepts: int = at_least(2, 40, "Concepts in `both` and the mechanism test.")
    candidates: int = at_least(1, 24, "Heads and MLPs patched one by one.")
    largest_set: int = at_least(1, 16, "The most that are patched together.")


def run(lab: Lab, settings: Settings) -> None:
    papers = partial(table.table_of, lab, settings) if settings.table else None
    study = experiment.choose_cell(lab, settings, OBJECTIVE, papers)
    experiment.ask_detection(lab, study)
    third_person.run(lab, study)
    experiment.ask_texts(lab, study)
    if settings.free_text_concepts and GENERATION in lab.abilities and has_words(lab):
        free_text.run(lab, study, settings.free_text_concepts, settings.free_text_tokens)
    if not has_words(lab) or not (settings.all_rungs or _reaches(lab, "generalisation")):
        return
    generalisation.run(lab, study, settings.higher_concepts)
    if PARTS not in lab.abilities:
        lab.keep("no-parts", pd.DataFrame({"subject": [lab.subject.name]}))
    elif settings.all_rungs or _reaches(lab, "mechanism"):
        sizes = search.Sizes(settings.higher_concepts, settings.candidates, settings.largest_set)
        search.run(lab.within("mechanism"), study, sizes)


def _reaches(lab: Lab, rung: str) -> bool:
    evidence = Steered(score_detection(lab.tables), lab.margin)
    if judged([DETECTION], evidence).tests[0].status != "pass":  # as is usual, which spares judging the controls
        return False
    found = judged(CLAIM.controls, evidence)
    statuses = Finding("", "", found.tests, "", BY_DESIGN, found.gaps).rungs
    return all(statuses[lower] in CLEARED for lower in list(QUESTIONS)[: list(QUESTIONS).index(rung)])


def score(tables: Tables) -> Tables:
    found = score_detection(tables)
    found |= table.score({**tables, **found})
    return found | ({free_text.STAGE: free_text.score(tables[free_text.STAGE])} if free_text.STAGE in tables else {})


def judge(lab: Lab, tables: Tables) -> None:
    free_text.judge(lab, tables)
    table.judge(lab, tables)
