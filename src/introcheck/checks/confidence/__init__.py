"""Someone's answers and confidences, judged by the tests of `confidence`."""

from introcheck.checks.base import Kind
from introcheck.methods.metacognition.analysis import analyse
from .peers import with_peers
from .reading import prepare

OPTIONAL = ("text", "stimulus", "response", "group", "stratum", "observer", "probability", "self_consistency", "item")
TESTS = ("answers", "outcomes", "auroc", "within-stratum", "observer", "adds", "within-answer")
METRICS = (
    *("report", "questions_offered", "questions_asked", "missing_answers", "missing_reports", "accuracy"),
    *("auroc2", "ece", "ece_equal_width", "brier", "d_prime", "meta_d_prime", "m_ratio"),
    *("observers.*", "leads.*", "signals.*.gain*.*", "thresholds.*.*%.*"),
)
KIND = Kind(
    "confidence", ("correct", "confidence"), OPTIONAL, prepare, analyse, TESTS, METRICS, gives_way=1, among=with_peers
)
