"""The kinds of figure, and the columns that each draws. Values are as readers see them."""

from typing import Any, Literal, NamedTuple

import msgspec
import pyarrow as pa
from numpy.typing import NDArray

from evostudy.pipeline.results import Figure

Columns = dict[str, NDArray[Any]]


class _Figure(msgspec.Struct, kw_only=True, tag_field="kind"):
    name: str
    """Of its files, `figures/NAME.svg` and `figures/NAME.csv`."""
    title: str


class Curves(_Figure, tag="curves"):
    """Columns: `arm`, `spent`, `value`, and for a band `low`, `high` and `runs_ended`."""

    x_label: str
    y_label: str
    log_x: bool
    y_scale: Literal["value", "distance", "share"] = "value"
    maximize: bool = False
    target: float | None = None
    name_all: bool = False
    """Whether to name every arm, however many there are, rather than just the best."""


class Ranking(_Figure, tag="ranking"):
    """Columns: `arm`, `mean_rank`, `mean_rank_low`, `mean_rank_high`; best first."""

    unresolved: list[tuple[int, int]]
    """The first and last row of each span in which every pair is inconclusive."""


class Winners(_Figure, tag="winners"):
    """Columns: `arm`, `seed`, and one for each of `splits`."""

    splits: list[str]
    y_label: str
    maximize: bool


class Fronts(_Figure, tag="fronts"):
    """Columns: `arm`, `part`, and `f1`, `f2`, ... for the objectives.

    With two objectives the parts are the attainment surfaces `best`, `median` and `worst`; with
    more, there is only `median`, the front of the median run.
    """

    labels: list[str]


class Archive(_Figure, tag="archive"):
    """Columns: `x`, `y` and `quality`, for the centre of every niche; an empty one has none."""

    x_label: str
    y_label: str
    extent: tuple[float, float, float, float]
    """Left, right, bottom and top."""
    quality_range: tuple[float, float]
    grid_shape: tuple[int, int] | None


class Layered(_Figure, tag="layered"):
    """Columns: those of `Figure.marks`."""

    run: str
    """Says which run is shown."""
    figure: Figure


Spec = Layered | Curves | Ranking | Winners | Fronts | Archive


class Chart(NamedTuple):
    spec: Spec
    data: pa.Table
