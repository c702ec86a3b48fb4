"""A reference front from a CSV file, such as the `pareto.csv` of a long run."""

from pathlib import Path
from typing import TYPE_CHECKING

from evostudy.pipeline.problems.numeric._outputs import Objective
from evostudy.pipeline.results import ResultError, decode_table
from evostudy.pipeline.settings import Refusal

if TYPE_CHECKING:
    from evostudy.native.compiling import Floats


def read_front(path: Path, objectives: tuple[Objective, ...]) -> "Floats":
    """(points, objectives) from the columns `NAME` or `objective_NAME`. Raises `Refusal`."""
    import numpy as np

    if not path.is_file():
        raise Refusal(f"the reference front {path} is not a file")
    try:
        table = decode_table(path.read_bytes(), path.name)
    except ResultError as error:
        raise Refusal(str(error)) from None
    if not table.num_rows:
        raise Refusal(f"{path.name} has no points below its header")
    columns = []
    for objective in objectives:
        names = {objective.name, objective.column.column} & set(table.column_names)
        if len(names) != 1:
            raise Refusal(
                f"{path.name} needs one column named '{objective.name}' or "
                f"'{objective.column.column}'; it has {', '.join(table.column_names):.200}"
            )
        name = names.pop()
        column = table[name].to_numpy()
        if column.dtype.kind not in "fi" or not np.isfinite(column).all():
            raise Refusal(f"{path.name}: every cell of '{name}' must be a finite number")
        columns.append(column)
    return np.column_stack(columns).astype(float)
