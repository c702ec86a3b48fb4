"""`init`."""

from argparse import Namespace
from pathlib import Path

from evostudy import conf
from evostudy.cli._catalogue import study_schema_text
from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.storage import LocalStore
from evostudy.pipeline.study import packaged_studies
from evostudy.pipeline.user_code import files_under

_STUDY = "study.yaml"


def init(arguments: Namespace) -> int:
    folder = Path(arguments.folder)
    contents = _files_of(arguments.source) | {"study.schema.json": study_schema_text().encode()}
    if taken := sorted(name for name in contents if (folder / name).exists()):
        raise Refusal(f"{folder / taken[0]} exists already; give init a new folder")
    LocalStore(folder).write_many(contents)
    print(f"Wrote {', '.join(sorted(contents))}.\nNext: evostudy run {folder / _STUDY}")
    return 0


def _files_of(name: str | None) -> dict[str, bytes]:
    packaged = packaged_studies()
    if name is not None and name not in packaged:
        raise Refusal(describe_unknown("study", name, packaged))
    study = Path(conf.__file__).parent / "starter" / _STUDY if name is None else packaged[name]
    files = files_under(study.parent) - {study} if study.name == _STUDY else set()
    # Under a name of its own, as the UI shows it beside the original.
    text = study.read_bytes().replace(f"\nname: {name}\n".encode(), f"\nname: my_{name}\n".encode())
    return {_STUDY: text} | {f.relative_to(study.parent).as_posix(): f.read_bytes() for f in files}
