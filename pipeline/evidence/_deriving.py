"""All in a bundle that follows from its record and raw runs, for building and for rechecking."""

import platform
import re
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evostudy.pipeline.etif import DOCUMENT_FILE, STREAM_FILE, export_etif
from evostudy.pipeline.evidence._bundle import PackedRuns
from evostudy.pipeline.evidence._record import StudyRecord
from evostudy.pipeline.results import Run
from evostudy.pipeline.storage import LocalStore
from evostudy.pipeline.study import digest_of


def describe_machine() -> tuple[dict[str, str], str]:
    """The packages and the processor that the bytes of derived files depend on."""
    import numpy as np

    from evostudy.pipeline.evidence.report import PLOTTING_PACKAGES

    names = ("evostudy", "pyarrow", "scipy", "moocore", *PLOTTING_PACKAGES)
    config: Any = np.show_config(mode="dicts")
    instructions = config["SIMD Extensions"].get("found", [])
    return {name: version(name) for name in names}, " ".join([platform.machine(), *instructions])


def derive(
    record: StudyRecord,
    runs: PackedRuns,
    target: Path,
    figures: bool = True,
    inspect: Callable[[str, Run], None] = lambda path, run: None,
) -> None:
    """Write the tables, figures, report and trajectories. `inspect` sees each run on the way."""
    from evostudy.pipeline.evidence.report import derive_files

    journalled: set[str] = set()

    def open_packed(path: str) -> Run:
        run = runs.open(path)
        inspect(path, run)
        if STREAM_FILE in run.manifest.checksums and run.manifest.status == "completed":
            journalled.add(path)
        return run

    LocalStore(target).write_many(derive_files(record, open_packed, figures))
    with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
        folders = {path: Path(scratch, str(index)) for index, path in enumerate(journalled)}
        if folders:
            runs.extract(folders)
        for cell in record.cells:
            if cell.run in folders:
                folder = target / "trajectories" / _as_folder(cell.arm) / _as_folder(cell.problem)
                destination = folder / f"seed-{cell.seed}" / DOCUMENT_FILE
                destination.parent.mkdir(parents=True)
                export_etif(folders[cell.run], destination)


def _as_folder(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80]
    return plain if plain == name else f"{plain}-{digest_of(name)[:8]}"
