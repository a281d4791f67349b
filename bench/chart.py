"""One SVG: the wall time of a reload, with a panel for each direction."""

from xml.sax.saxutils import escape

from bench.databases import BenchError
from bench.markdown import seconds
from bench.peers import PEERS
from bench.results import Group, Result

ENGINES = {"postgres": "PostgreSQL", "mariadb": "MariaDB", "mysql": "MySQL"}
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE_HEIGHT, MARGIN = 420, 84, 260, 22, 20
HEADER_HEIGHT = 64
ROWLIFT_COLOUR, OWN_TOOL_COLOUR, PEER_COLOUR = "#0b63ce", "#c3c9d1", "#6b7480"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def _bars(group: Group) -> list[Result]:
    return sorted((each for each in group.results.values() if each.samples), key=Result.median)


def _panel(group: Group, left: int, top: int) -> list[str]:
    title = f"{ENGINES[group.case.source]} → {ENGINES[group.case.target]}"
    shapes = [_text(left, top + 14, title, 'font-weight="bold"')]
    bars = _bars(group)
    x = left + LABEL_WIDTH
    for line, result in enumerate(bars, start=1):
        y = top + line * LINE_HEIGHT
        width = max(1, BAR_WIDTH * result.median() / bars[-1].median())
        colour, weight = PEER_COLOUR if result.contender in PEERS else OWN_TOOL_COLOUR, ""
        if result.contender == "rowlift":
            colour, weight = ROWLIFT_COLOUR, 'font-weight="bold"'
        figure = f"{'> ' if result.stopped else ''}{seconds(result.median())} s"
        shapes += [
            _text(x - 8, y + 15, result.label, f'text-anchor="end" {weight}'),
            f'<rect x="{x}" y="{y + 3}" width="{width:.1f}" height="16" fill="{colour}"/>',
            _text(x + width + 6, y + 15, figure, weight),
        ]
    return shapes


def draw(groups: list[Group]) -> str:
    loads = [group for group in groups if group.case.scenario == "stale_upsert" and _bars(group)]
    if not loads:
        raise BenchError("the chart needs the results of a stale_upsert case")
    rows = max(group.rows for group in loads)
    loads = [group for group in loads if group.rows == rows]
    panels = [group for group in loads if PEERS.keys() & group.results.keys()] or loads

    title = f"Time to reload {rows:,} rows, of which 1% are stale; shorter is better"
    legend = (
        "Light bars only read both tables; dark bars are other loaders. Scales differ by panel."
    )
    shapes = [
        _text(MARGIN, 28, title, 'font-size="16" font-weight="bold"'),
        _text(MARGIN, 48, legend),
    ]
    top = HEADER_HEIGHT
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for column, group in enumerate(pair):
            shapes += _panel(group, MARGIN + column * PANEL_WIDTH, top)
        top += (max(len(_bars(group)) for group in pair) + 2) * LINE_HEIGHT
    width = 2 * (PANEL_WIDTH + MARGIN)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" '
            f'viewBox="0 0 {width} {top}" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{title}</title>",
            f'<rect width="{width}" height="{top}" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
