"""Exports each scaffold run's event stream as `etif.json`, beside it."""

import tempfile
from pathlib import Path

from evostudy.pipeline.etif import DOCUMENT_FILE, STREAM_FILE, EtifError, export_etif
from evostudy.pipeline.evidence._plan import require_valid
from evostudy.pipeline.execution import Launch
from evostudy.pipeline.results import ResultError


def export_trajectories(launch: Launch) -> int:
    """Export those that have no `etif.json` yet. Gives the number of runs with a trajectory."""
    states = launch.states()
    require_valid(launch, states)
    runs = {s.run.path: s.run for s in states if s.run and STREAM_FILE in s.run.files}
    due = [run for run in runs.values() if DOCUMENT_FILE not in run.files]
    launch.fetch(due)
    for run in due:
        with tempfile.TemporaryDirectory(prefix="evostudy-") as scratch:
            try:
                export_etif(launch.folder(run), Path(scratch, DOCUMENT_FILE))
            except EtifError as error:
                if run.status != "completed":
                    continue  # It may have been killed before its first event.
                raise ResultError(f"{launch.store.location(run.path)}: {error}") from None
            launch.attach(run, DOCUMENT_FILE, Path(scratch, DOCUMENT_FILE).read_bytes())
    return len(runs)
