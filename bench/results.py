"""Measurements, and the JSON document that holds them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from bench.cases import CONTENDERS, Case, all_cases
from bench.databases import BenchError
from bench.measure import Sample

FORMAT_VERSION = 1
METRICS = ("wall_seconds", "cpu_seconds", "peak_megabytes")


@dataclass
class Result:
    """One entry of one case."""

    case: str
    rows: int  # The case's; an entry's variant may multiply it.
    contender: str
    label: str
    run: str  # When the invocation began. Times compare best within one.
    samples: list[Sample] = field(default_factory=list)
    note: str = ""  # With no samples, the reason.

    def median(self, metric: str = "wall_seconds") -> float:
        return float(median(getattr(sample, metric) for sample in self.samples))

    @property
    def stopped(self) -> bool:
        return any(sample.stopped for sample in self.samples)


@dataclass(frozen=True)
class Group:
    """The results of one case at one size, by label."""

    case: Case
    rows: int
    results: dict[str, Result]

    def measured(self, label: str) -> Result | None:
        result = self.results.get(label)
        return result if result and result.samples else None


@dataclass
class Results:
    setting: dict[str, str] = field(default_factory=dict)  # The machine and the versions.
    results: list[Result] = field(default_factory=list)

    def groups(self) -> list[Group]:
        """A later result replaces an earlier one of the same case, size and label."""
        found: dict[tuple[str, int], Group] = {}
        for result in sorted(self.results, key=lambda each: CONTENDERS.index(each.contender)):
            group = Group(Case.named(result.case), result.rows, {})
            found.setdefault((result.case, result.rows), group).results[result.label] = result
        order = all_cases()
        return sorted(found.values(), key=lambda group: (order.index(group.case), group.rows))

    def to_json(self) -> str:
        results = [
            asdict(result)
            | {"median": {m: round(result.median(m), 4) for m in METRICS if result.samples}}
            for group in self.groups()
            for result in group.results.values()
        ]
        document = {"format_version": FORMAT_VERSION, "setting": self.setting, "results": results}
        return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _parse_result(fields: dict[str, Any]) -> Result:
    samples = [Sample(**sample) for sample in fields["samples"]]
    names = ("case", "rows", "contender", "label", "run", "note")
    return Result(samples=samples, **{name: fields[name] for name in names})


def read_results(files: list[Path]) -> Results:
    merged = Results()
    for file in files:
        try:
            document = json.loads(file.read_text())
            if document["format_version"] != FORMAT_VERSION:
                raise ValueError("it has another format version")
            merged.setting |= document["setting"]
            merged.results += [_parse_result(fields) for fields in document["results"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BenchError(f"{file} cannot be read as results: {error}") from error
    return merged
