"""The code location: the packaged studies, and the user's own in the working folder.

`EVOSTUDY_STUDIES` names further study files or folders, separated as in `PATH`.
"""

import os
from pathlib import Path

import dagster as dg

from evostudy.assets.jobs import combine, study_definitions
from evostudy.assets.names import identifier
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study, packaged_studies, studies_in


@dg.definitions
def defs() -> dg.Definitions:
    parts = []
    files_by_name: dict[str, str] = {}
    for reference in _references():
        try:
            study = load_study(reference)
            if (first := files_by_name.setdefault(study.name, reference)) != reference:
                raise Refusal(f"the name '{study.name}' is taken by {first}; rename one of them")
            parts.append(study_definitions(study))
        except Refusal as refusal:
            parts.append(_broken_study(reference, refusal))
    return combine(parts)


def _references() -> list[str]:
    places = [
        Path.cwd(),
        *map(Path, filter(None, os.environ.get("EVOSTUDY_STUDIES", "").split(os.pathsep))),
    ]
    files = [file for p in places for file in (studies_in(p).values() if p.is_dir() else [p])]
    packaged = packaged_studies()
    own = dict.fromkeys(os.path.relpath(file.resolve()) for file in files)
    shipped = {os.path.relpath(file.resolve()) for file in packaged.values()}
    return [*(path for path in own if path not in shipped), *packaged]


def _broken_study(reference: str, refusal: Refusal) -> dg.Definitions:
    """Shows the error where the study would be, so that the other studies still load."""
    # Indented, which Markdown shows as it is.
    description = "This study does not load:\n\n    " + str(refusal).replace("\n", "\n    ")

    @dg.asset(
        key=["broken_studies", identifier(reference)],
        group_name="broken_studies",
        description=description,
    )
    def broken() -> None:
        raise dg.Failure(str(refusal))

    return dg.Definitions(assets=[broken])
