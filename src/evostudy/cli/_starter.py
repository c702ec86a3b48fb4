"""`init`."""

from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from evostudy.cli._catalogue import study_schema_text
from evostudy.pipeline.settings import Refusal


def init(arguments: Namespace) -> int:
    folder = Path(arguments.folder)
    starter = files("evostudy.conf") / "starter"
    contents = {file.name: file.read_text("utf-8") for file in starter.iterdir() if file.is_file()}
    contents["study.schema.json"] = study_schema_text()
    if taken := sorted(name for name in contents if (folder / name).exists()):
        raise Refusal(f"{folder / taken[0]} exists already; give init a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in contents.items():
        (folder / name).write_text(text, "utf-8")
    print(f"Wrote {', '.join(sorted(contents))}. Next: evostudy run {folder / 'study.yaml'}")
    return 0
