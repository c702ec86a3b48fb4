"""Fills the templates."""

import base64
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import chain, zip_longest
from typing import Any, NamedTuple, get_args

import jinja2
import msgspec

from evostudy.pipeline.evidence.report import wording
from evostudy.pipeline.evidence.report._numbers import format_number
from evostudy.pipeline.evidence.report.analysis import RESOURCE_LABELS, Analysis, Section
from evostudy.pipeline.evidence.report.drawing import COLOURS, Chart, assign_looks
from evostudy.pipeline.evidence.statistics import RESAMPLES

_PAGE_BYTES = 9_500_000
"""Figures that would take the page past this size are named instead, so that it can be mailed."""

_LINEAGE_BYTES = _SOLUTION_BYTES = 600_000
_FIGURE_NOTE = re.compile(rb'<p data-figure="(?P<name>[^"]+)" title="(?P<alt>[^"]*)">.*?</p>')


class Trouble(NamedTuple):
    """Runs of one arm that have no result, for one reason."""

    arm: str
    status: str
    reason: str
    places: list[str]


class Allowance:
    """Room on the page, for those who ask first."""

    def __init__(self, size: int) -> None:
        self._left = size

    def take(self, size: int) -> bool:
        fits = size <= self._left
        self._left -= size * fits
        return fits


def render_page(analysis: Analysis, files: Mapping[str, bytes]) -> bytes:
    """`files` are the bundle's other derived files, with the figures."""
    record = analysis.record
    featured = [found for found in analysis.problems.values() if found.is_featured]
    charts = {
        section: [chart for found in featured for chart in found.charts[section]]
        for section in get_args(Section)
    }
    context = {
        "analysis": analysis,
        "record": record,
        "featured": featured,
        "charts": charts,
        "lines": {found.name: list(wording.result_lines(found)) for found in featured},
        "hardest_targets": [
            row for found in featured for row in {row.arm: row for row in found.targets}.values()
        ],
        "model_users": {run.arm for run in analysis.runs if run.model_calls is not None},
        "controls": wording.controls(record),
        "looks": assign_looks(list(record.arms)),
        "level": wording.confidence(record.alpha),
        "search_claims": wording.search_claims(analysis),
        "final_claims": wording.final_claims(analysis),
        "caveats": [*wording.caveats(analysis), *wording.final_caveats(record)],
        "troubles": _troubles(analysis),
        "tables": [path for path in files if re.fullmatch(r"tables/.*\.csv", path)],
        "lineage_room": Allowance(_LINEAGE_BYTES),
        "solution_room": Allowance(_SOLUTION_BYTES),
    }
    text = _templates().get_template("report.html").render(context).encode()
    across = [analysis.ranking_charts, analysis.ecdf_charts, analysis.extras.charts]
    return _embed(text, [*across, *charts.values()], files)


def _embed(page: bytes, sections: list[list[Chart]], files: Mapping[str, bytes]) -> bytes:
    """Put images in the place of their notes. Sections take turns, so none crowds out another."""
    room, sources = Allowance(_PAGE_BYTES - len(page)), {}
    for spec, _ in filter(None, chain.from_iterable(zip_longest(*sections))):
        encoded = base64.b64encode(files[f"figures/{spec.name}.svg"])
        if room.take(len(encoded)):
            sources[spec.name.encode()] = b"data:image/svg+xml;base64," + encoded

    def image(note: re.Match[bytes]) -> bytes:
        source = sources.get(note["name"])
        return b'<img alt="%b" src="%b">' % (note["alt"], source) if source else note[0]

    return _FIGURE_NOTE.sub(image, page)


def _troubles(analysis: Analysis) -> list[Trouble]:
    """The most frequent first. Excluded arms have a table of their own."""
    places = defaultdict(list)
    for run in analysis.runs:
        if not run.excluded and (run.status != "completed" or run.compared_value == math.inf):
            status = "infeasible" if run.status == "completed" else run.status.replace("_", " ")
            places[run.arm, status, run.reason or ""].append(f"{run.problem} (seed {run.seed})")
    troubles = [Trouble(*cause, where) for cause, where in places.items()]
    return sorted(troubles, key=lambda trouble: -len(trouble.places))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "COLOURS": COLOURS,
        "RESAMPLES": RESAMPLES,
        "RESOURCE_LABELS": RESOURCE_LABELS,
        "from_both_sides": wording.from_both_sides,
    }
    environment.filters |= {
        "number": _number,
        "json": _json,
        "winners_first": wording.winners_first,
        "values": wording.show_values,
        "share": wording.show_share,
        "percent": wording.percent,
        "budget": wording.describe_budget,
        "scale": wording.describe_scale,
        "counted": wording.counted,
        "listed": wording.listed,
    }
    return environment


def _number(value: float | None, digits: int = 4, unknown: str = wording.NOTHING) -> str:
    if value is None or math.isnan(value):
        return unknown
    if isinstance(value, int):
        return f"{value:,}"
    return "∞" if math.isinf(value) else format_number(value, digits)


def _json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
