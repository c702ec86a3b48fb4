"""`init`."""

import json
import os
import shlex
from argparse import Namespace
from pathlib import Path

from evostudy import conf
from evostudy.cli._catalogue import study_schema_text
from evostudy.pipeline.settings import Refusal, describe_unknown, parse_settings
from evostudy.pipeline.storage import LocalStore
from evostudy.pipeline.study import PROBLEMS, packaged_studies
from evostudy.pipeline.user_code import files_under

_STUDY = "study.yaml"
_CONF = Path(conf.__file__).parent


def init(arguments: Namespace) -> int:
    folder = Path(arguments.folder)
    contents = _files_for(arguments.source, folder)
    contents["study.schema.json"] = study_schema_text().encode()
    if taken := sorted(name for name in contents if (folder / name).exists()):
        raise Refusal(f"{folder / taken[0]} exists already; give init a new folder")
    LocalStore(folder).write_many(contents)
    print(f"Wrote {', '.join(sorted(contents))}.")
    print(f"Next: evostudy run {shlex.quote(str(folder / _STUDY))}")
    return 0


def _files_for(source: str | None, folder: Path) -> dict[str, bytes]:
    packaged = packaged_studies()
    if source is None:
        return _files_of(_CONF / "starter" / _STUDY)
    if source in packaged:
        files = _files_of(packaged[source])
        # Under a name of its own, as the UI shows it beside the original.
        old, new = (f"\nname: {name}\n".encode() for name in (source, f"my_{source}"))
        return files | {_STUDY: files[_STUDY].replace(old, new)}
    if not Path(source).is_dir():
        raise Refusal(f"no such task folder, and {describe_unknown('study', source, packaged)}")
    return {_STUDY: _study_of_task(source, folder).encode()}


def _files_of(study: Path) -> dict[str, bytes]:
    others = files_under(study.parent) - {study} if study.name == _STUDY else set()
    named = {file.relative_to(study.parent).as_posix(): file for file in others} | {_STUDY: study}
    return {name: file.read_bytes() for name, file in named.items()}


def _study_of_task(task: str, folder: Path) -> str:
    parse_settings({"path": task}, PROBLEMS["program"], "--from").check(Path.cwd())
    path = os.path.relpath(Path(task).resolve(), folder.resolve())
    template = (_CONF / "starter_for_a_task.yaml").read_text()
    return template.replace("TASK", json.dumps(path, ensure_ascii=False))
