"""The trials of `circuit`: those of `steering`, whose controls it needs, and then its own arms."""

from dataclasses import dataclass, replace
from itertools import chain

from introcheck.controls.judge import judged
from introcheck.controls.shared.detection import DETECTION
from introcheck.controls.shared.detection_pairs import OBJECTIVE
from introcheck.controls.shared.detection_trials import DetectionTrials
from introcheck.core.subjects import PARTS
from introcheck.engine.lab import FEWEST_IN_A_LOOK, Lab
from introcheck.methods.detection import experiment as detection
from introcheck.methods.detection.scoring import score_detection
from introcheck.methods.settings import at_least
from .arms import Arm
from .interventions import ablations, restored_mlp, with_trained_bias

INJECTED, REVERSED = Arm("injection"), Arm("sign reversed", sign=-1)
CONTROL, CONTROL_REVERSED = Arm("control question", "factual"), Arm("control question, sign reversed", "factual", -1)


@dataclass(frozen=True)
class Settings(detection.Settings):
    contexts: int = at_least(1, 2, "Prompts in which each concept is steered, up to eight.")
    ablation: float = at_least(0, 1.0, "The share of the refusal direction removed. 0 omits the ablations.")
    bias_steps: int = at_least(0, 0, "Training steps for the bias vector. Try 100.")


def run(lab: Lab, settings: Settings) -> None:
    whole = detection.choose_cell(lab, settings, OBJECTIVE)
    few = replace(whole, controlled=whole.controlled[:FEWEST_IN_A_LOOK])
    has_room = not (lab.stops_early and _leaves_no_room(lab.aside(), few))
    study = whole if has_room else few
    detection.ask_detection(lab, study)

    def ask_both_signs(stage: str, arm: Arm, opposite: Arm, concepts: list[str], contexts: int) -> None:
        judged_trials = arm.trials(lab, study, concepts, contexts)
        lab.ask(stage, chain(judged_trials, opposite.trials(lab, study, study.controlled, contexts)))

    ask_both_signs("signs", INJECTED, REVERSED, whole.held_out, settings.contexts)
    ask_both_signs("control-questions", CONTROL, CONTROL_REVERSED, whole.controlled, 1)
    if has_room:
        detection.ask_texts(lab, study)
    else:
        lab.leave_out_controls()
    changed = restored_mlp(lab, study) if PARTS in lab.abilities else []
    changed += ablations(lab, study, settings.ablation) if settings.ablation else []
    if changed:
        _ask(lab, "interventions", study, changed, settings.contexts)
    if settings.bias_steps:
        tuned = with_trained_bias(lab.within("bias"), study, settings.bias_steps)
        _ask(lab.within("bias", tuned), "arm", study, [Arm("trained bias")], settings.contexts)
    if lab.observer:
        other = lab.within("checkpoint", lab.observer)
        study = detection.choose_cell(other, settings, OBJECTIVE)
        _ask(other, "arm", study, [Arm("second checkpoint")], settings.contexts)


def _leaves_no_room(lab: Lab, study: detection.Study) -> bool:
    """The controls of `steering` are not judged where the answer 'injected' hardly gains in probability."""
    detection.ask_detection(lab, study)
    return judged([DETECTION], DetectionTrials(score_detection(lab.tables), lab.margin)).tests[0].status == "fail"


def _ask(lab: Lab, stage: str, study: detection.Study, arms: list[Arm], contexts: int) -> None:
    lab.ask(stage, (trial for arm in arms for trial in arm.trials(lab, study, study.controlled, contexts)))
