"""True against given verdicts, as rates with exact 95% intervals."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from scipy.stats import binomtest

from introcheck.core.files import Files, as_json
from introcheck.evidence.ladder import POSITIVE
from .truth import UNDECIDED

Record = dict[str, Any]
NAMES = ["paradigm", "subject", "kind", "budget", "truth", "caught_by", "impostor"]


@dataclass(frozen=True)
class Summary:
    verdicts: list[Record]  # one for each subject
    coverage: list[Record]  # one for each test of each subject, where its true value is known
    paradigms: list[Record]  # one for each paradigm and kind of table

    def to_dict(self) -> Record:
        return {"format": 1, "verdicts": self.verdicts, "coverage": self.coverage, "paradigms": self.paradigms}

    def files(self) -> Files:
        frames = {name: pd.json_normalize(records, sep="_") for name, records in vars(self).items()}
        tables = {f"{name}.csv": frame.to_csv(index=False) for name, frame in frames.items()}
        return {"validation.json": as_json(self.to_dict()), **tables}

    def tables(self) -> Iterator[tuple[str, list[str], list[list[object]]]]:
        """For people: a title, a header and rows."""
        for paradigm in dict.fromkeys(record["paradigm"] for record in self.verdicts):
            rows = [
                [
                    record["subject"] + ("" if record["budget"] == "quick" else f" ({record['budget']})"),
                    record["truth"] + (f", by {record['caught_by']}" if record["caught_by"] else ""),
                    ", ".join(f"{verdict} {count}" for verdict, count in record["given"].items()),
                    *(_percent(record.get(name)) for name in ("right", "through", "through_unchecked")),
                ]
                for record in self.verdicts
                if record["paradigm"] == paradigm
            ]
            yield paradigm, ["subject", "truth", "given", "right", "gets through", "without that test"], rows
        worst: dict[tuple[str, str], Record] = {}
        for record in sorted(self.coverage, key=lambda record: record["covered"]["rate"]):
            worst.setdefault((record["paradigm"], record["test"]), record)
        rows = [[*test, _percent(record["covered"]), record["subject"]] for test, record in sorted(worst.items())]
        yield "How often the 95% interval holds the true value", ["paradigm", "test", "at worst", "on"], rows
        rates = ("false_passes", "false_denials", "undecided")
        rows = [[each["paradigm"], each["runs"], *(_percent(each[name]) for name in rates)] for each in self.paradigms]
        yield "Wrong verdicts", ["paradigm", "audits", "false passes", "false denials", "clear, but undecided"], rows


def summarise(rows: Sequence[Mapping[str, Any]]) -> Summary:
    verdicts, coverage = [], []
    for _, runs in pd.DataFrame(rows).groupby(NAMES, sort=False):
        names = runs[NAMES].to_dict("records")[0]
        rates = ["right", "through"] if names["impostor"] else ["right", "denied"]
        if names["caught_by"]:
            rates.append("through_unchecked")
        given = dict(Counter(runs["verdict"]).most_common())
        verdicts.append(names | {"runs": len(runs), "given": given} | {name: _rate(runs[name]) for name in rates})
        for test, covered in pd.DataFrame(runs["covered"].tolist()).items():
            subject = {name: names[name] for name in NAMES[:2]}
            coverage.append(subject | {"test": test, "runs": int(covered.count()), "covered": _rate(covered.dropna())})
    by_paradigm = pd.DataFrame(rows).groupby("paradigm", sort=False)
    return Summary(verdicts, coverage, [{"paradigm": name} | _errors(runs) for name, runs in by_paradigm])


def _errors(runs: pd.DataFrame) -> Record:
    """A false pass can befall any subject that does not deserve the best verdict, and a denial any that has access."""
    true = runs[runs["truth"].isin(POSITIVE)]
    # For a true monitor, first-order says only that its last control was not decided.
    undecided = (true["verdict"] == UNDECIDED) | ((true["verdict"] == "first-order") & true["truth"].isin(POSITIVE[2:]))
    events = {
        "false_passes": runs["through"][runs["impostor"] | runs["truth"].isin(["beats-observers", "first-order"])],
        "false_denials": true["denied"],
        "undecided": undecided[~true["borderline"]],
    }
    rates = {name: _rate(each) | {"of": len(each)} if len(each) else None for name, each in events.items()}
    return {"runs": len(runs), **rates, "share_of_units": round(runs["share_of_units"].mean(), 3)}


def _rate(events: pd.Series) -> dict[str, float]:
    found = binomtest(int(events.sum()), len(events))
    low, high = found.proportion_ci()
    return {"rate": round(float(found.statistic), 4), "low": round(float(low), 4), "high": round(float(high), 4)}


def _percent(rate: Mapping[str, float] | None) -> str:
    return f"{100 * rate['rate']:.3g}% ({100 * rate['low']:.0f} to {100 * rate['high']:.0f})" if rate else ""
