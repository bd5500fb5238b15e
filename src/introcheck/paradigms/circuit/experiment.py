"""The trials of `circuit`: those of `steering`, whose controls it needs, and then its own arms."""

from dataclasses import dataclass
from itertools import chain

from introcheck.controls.judge import judged
from introcheck.controls.shared.detection import DETECTION
from introcheck.controls.shared.detection_pairs import OBJECTIVE
from introcheck.controls.shared.detection_trials import DetectionTrials
from introcheck.core.subjects import PARTS
from introcheck.engine.lab import Lab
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
    study = detection.ask_detection(lab, settings, OBJECTIVE)
    _ask(lab, "signs", study, [INJECTED, REVERSED], settings.contexts)
    _ask(lab, "control-questions", study, [CONTROL, CONTROL_REVERSED], 1)
    if not (lab.stops_early and _leaves_no_room(lab)):
        detection.ask_texts(lab, study)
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


def _leaves_no_room(lab: Lab) -> bool:
    """The controls of `steering` are not judged where the answer 'injected' hardly gains in probability."""
    return judged([DETECTION], DetectionTrials(score_detection(lab.tables), lab.margin)).tests[0].status == "fail"


def _ask(lab: Lab, stage: str, study: detection.Study, arms: list[Arm], contexts: int) -> None:
    concepts = [study.held_out if arm is INJECTED else study.controlled for arm in arms]
    asked = (arm.trials(lab, study, each, contexts) for arm, each in zip(arms, concepts, strict=True))
    lab.ask(stage, chain.from_iterable(asked))
