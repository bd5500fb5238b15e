"""Several models under several seeds: each one's pooled findings, and the differences on the primary tests."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

from .findings import Finding, jsonable
from .intervals import TAIL, Interval
from .ladder import Test
from .pooling import difference, pooled_finding


@dataclass(frozen=True)
class Run:
    seed: int
    folder: str
    findings: Sequence[Finding]
    skipped: Mapping[str, str]
    failed: Mapping[str, str]
    unfinished: Mapping[str, str] = field(default_factory=dict)  # by paradigm: why its finding is not complete


@dataclass(frozen=True)
class Runs:
    """Of one model."""

    label: str
    name: str | None
    parameters: float | None
    runs: Sequence[Run]

    def findings(self, paradigm: str) -> dict[int, Finding]:
        """By seed."""
        return {run.seed: each for run in self.runs for each in run.findings if each.paradigm == paradigm}

    def tests(self, paradigm: str, name: str) -> dict[int, Test]:
        return {
            seed: test for seed, each in self.findings(paradigm).items() for test in each.tests if test.name == name
        }


@dataclass(frozen=True)
class Difference:
    paradigm: str
    test: str
    first: str
    second: str
    interval: Interval  # of the first less the second
    margin: float
    is_valid: bool  # whether both models could do the task

    @property
    def reading(self) -> str:
        low, high = self.interval.low, self.interval.high
        if not self.is_valid:
            return "not comparable"
        if low > 0 or high < 0:
            return "higher" if low > 0 else "lower"
        return "within the margin" if -self.margin < low and high < self.margin else "undecided"

    def to_dict(self) -> dict[str, Any]:
        names = {name: getattr(self, name) for name in ("paradigm", "test", "first", "second")}
        return names | asdict(self.interval) | {"margin": self.margin, "reading": self.reading}


@dataclass(frozen=True, eq=False)
class Study:
    models: Sequence[Runs]
    named: Sequence[str]  # the plan's primary tests, each as paradigm.test
    margins: Mapping[str, float]  # likewise
    history: Sequence[Mapping[str, Any]]  # of the plan

    @cached_property
    def paradigms(self) -> list[str]:
        return list(
            dict.fromkeys(each.paradigm for model in self.models for run in model.runs for each in run.findings)
        )

    @cached_property
    def pooled(self) -> dict[str, dict[str, Finding]]:
        """By model and paradigm."""
        return {
            model.label: {
                paradigm: pooled_finding(list(findings.values()), self._margins(paradigm))
                for paradigm in self.paradigms
                if (findings := model.findings(paradigm))
            }
            for model in self.models
        }

    @cached_property
    def primary(self) -> list[tuple[str, str]]:
        """Each with its paradigm. Where the plan names none, they are the published tests."""
        if self.named:
            return [(paradigm, test) for paradigm, _, test in (name.rpartition(".") for name in self.named)]
        findings = (finding for each in self.pooled.values() for finding in each.values())
        return list(dict.fromkeys((each.paradigm, each.headline.name) for each in findings if each.headline))

    def of_paradigm(self, paradigm: str) -> dict[str, Finding]:
        """Pooled, by model."""
        return {label: each[paradigm] for label, each in self.pooled.items() if paradigm in each}

    def tests(self, paradigm: str, name: str) -> dict[str, Test]:
        findings = self.of_paradigm(paradigm)
        return {label: test for label, each in findings.items() for test in each.tests if test.name == name}

    @cached_property
    def differences(self) -> list[Difference]:
        """Their intervals hold together with 95% confidence, by Bonferroni's correction."""
        pairs = [
            (paradigm, name, first, second)
            for paradigm, name in self.primary
            for first, second in combinations(
                [each for each in self.models if each.label in self.tests(paradigm, name)], 2
            )
        ]
        return [self._difference(*pair, len(pairs)) for pair in pairs]

    @property
    def failures(self) -> dict[str, str]:
        return {
            f"{model.label}, seed {run.seed}, {part}": reason
            for model in self.models
            for run in model.runs
            for part, reason in run.failed.items()
        }

    def to_dict(self) -> dict[str, Any]:
        def run(each: Run) -> dict[str, Any]:
            verdicts = {finding.paradigm: finding.verdict for finding in each.findings}
            return {"seed": each.seed, "folder": each.folder, "verdicts": verdicts, "skipped": each.skipped}

        content = {
            "format": 1,
            "digest": self.history[-1]["digest"],
            "plans": self.history,
            "primary": [".".join(each) for each in self.primary],
            "models": [
                {
                    "label": each.label,
                    "name": each.name,
                    "parameters": each.parameters,
                    "runs": list(map(run, each.runs)),
                }
                for each in self.models
            ],
            "findings": [
                found.to_dict() | {"by": label} for label, each in self.pooled.items() for found in each.values()
            ],
            "comparisons": [each.to_dict() for each in self.differences],
            "failed": self.failures,
        }
        return dict(jsonable(content))

    def _margins(self, paradigm: str) -> dict[str, float]:
        return {name.removeprefix(f"{paradigm}."): margin for name, margin in self.margins.items()}

    def _difference(self, paradigm: str, name: str, first: Runs, second: Runs, count: int) -> Difference:
        sides = [[test.interval for test in model.tests(paradigm, name).values()] for model in (first, second)]
        # A run that looked at its data more than once has only a share of its error left to spend.
        findings = [finding for model in (first, second) for finding in model.findings(paradigm).values()]
        left = min((1 - each.metrics.get("level_of_this_look", 1 - 2 * TAIL)) / (2 * TAIL) for each in findings)
        is_valid = all(self.pooled[model.label][paradigm].verdict != "invalid" for model in (first, second))
        margin = self.tests(paradigm, name)[first.label].margin
        interval = difference(sides[0], sides[1], round(left, 9) / count)
        return Difference(paradigm, name, first.label, second.label, interval, margin, is_valid)
