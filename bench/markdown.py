"""Results as Markdown tables, padded so that they also read well in a terminal."""

from bench.results import Group, Result, Results
from bench.targets import TARGETS, judge


def table(header: list[str], rows: list[list[str]], numeric: range) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    # The last column holds remarks, and one long remark should not widen every line.
    widths = [max(3, *(len(row[i]) for row in cells)) for i in range(len(header) - 1)] + [3]
    rule = ["-" * (width - 1) + (":" if i in numeric else "-") for i, width in enumerate(widths)]
    lines = [
        " | ".join(
            cell.rjust(widths[i]) if i in numeric else cell.ljust(widths[i])
            for i, cell in enumerate(row)
        )
        for row in (cells[0], rule, *cells[1:])
    ]
    return "\n".join(f"| {line} |" for line in lines)


def seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2 if value < 10 else 1}f}"


def _figures(result: Result, reference: Result | None) -> list[str]:
    if not result.samples:
        return ["–"] * 5 + ["0"]
    figures = [
        seconds(result.median()),
        f"{result.median() / reference.median():.2f}" if reference else "",
        seconds(result.median("cpu_seconds")),
        f"{result.median('peak_megabytes'):.0f}",
        "" if result.samples[0].log_megabytes is None else f"{result.median('log_megabytes'):.1f}",
    ]
    bound = "> " if result.stopped else ""
    return [bound + figure if figure else "–" for figure in figures] + [str(len(result.samples))]


def _case_section(group: Group) -> str:
    reference = group.measured(group.case.reference)
    header = ["contender", "wall s", "ratio", "client CPU s", "peak MB", "log MB", "runs", "note"]
    rows = [[each.label, *_figures(each, reference), each.note] for each in group.results.values()]
    return f"### `{group.case.name}`, {group.rows:,} rows\n\n{table(header, rows, range(1, 7))}"


def _targets_section(groups: list[Group]) -> str:
    verdicts = judge(groups)
    rows = []
    for target in TARGETS:
        judged = [
            [v.subject, f"{v.ratio:.2f}", "; ".join(["met" if v.met else "**missed**", *v.caveats])]
            for v in verdicts
            if v.target == target
        ]
        for index, row in enumerate(judged or [["", "–", "not measured"]]):
            rows.append(["" if index else target, *row])
    return "## Targets\n\n" + table(["target", "case", "ratio", "verdict"], rows, range(2, 3))


def render(results: Results) -> str:
    groups = results.groups()
    setting = "; ".join(f"{name} {value}" for name, value in results.setting.items())
    legend = (
        "Each figure is the median of the runs counted beside it; slow contenders run fewer times, "
        "some once. The ratio is wall time over that of the line which shows 1.00."
    )
    sections = [_case_section(group) for group in groups]
    return "\n\n".join(["## Results", setting + ".", legend, *sections, _targets_section(groups)])
