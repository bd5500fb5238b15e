"""Someone's answers and confidences, judged by the tests of `confidence`."""

from introcheck.checks.base import Kind
from introcheck.controls.shared.confidence import CONFIDENCE
from .peers import with_peers
from .reading import prepare

OPTIONAL = ("text", "stimulus", "response", "group", "stratum", "observer", "probability", "self_consistency", "item")
KIND = Kind("confidence", ("correct", "confidence"), OPTIONAL, prepare, [CONFIDENCE], gives_way=1, among=with_peers)
