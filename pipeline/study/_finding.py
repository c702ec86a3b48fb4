"""Finds study files, by name or by path."""

import re
from pathlib import Path

from evostudy import conf
from evostudy.pipeline.settings import Refusal, describe_unknown
from evostudy.pipeline.settings.yaml_files import skim_yaml

PACKAGED_CONF = Path(conf.__file__).parent
_REFERENCE = PACKAGED_CONF.parent / "studies"
_SUFFIXES = (".yaml", ".yml")
_STUDY_KEY = re.compile(rb"^(?:arms|problems|seeds)\s*:|^\s*- /?study[/:]", re.M)


def packaged_studies() -> dict[str, Path]:
    """Those composed of built-in problems, then the reference studies with models of their own."""
    composed = {file.stem: file for file in sorted((PACKAGED_CONF / "study").glob("*.yaml"))}
    return composed | {file.parent.name: file for file in sorted(_REFERENCE.glob("*/study.yaml"))}


def studies_in(folder: Path) -> dict[str, Path]:
    """The user's study files: all in `conf/study/`, and those in `folder` with a study's keys."""
    beside = [file for file in _yaml_files(folder) if _STUDY_KEY.search(skim_yaml(file))]
    return {file.stem: file for file in [*_yaml_files(folder / "conf" / "study"), *beside]}


def find_study(reference: str) -> Path:
    """The file for a path or a name."""
    path = Path(reference).expanduser()
    if path.is_file():
        return path.absolute()
    if path.is_dir() and reference not in studies_in(Path.cwd()) | packaged_studies():
        raise Refusal(
            f"{reference} is a folder; name a study file, such as {path / 'study.yaml'}. "
            "For a task folder, `evostudy init --from FOLDER` writes one"
        )
    if path.suffix in _SUFFIXES or len(path.parts) > 1:
        raise Refusal(f"the study file {reference} does not exist; `evostudy init` writes one")
    own, packaged = studies_in(Path.cwd()), packaged_studies()
    if reference in own and reference in packaged and not is_packaged(own[reference]):
        raise Refusal(
            f"'{reference}' names both a packaged study and {own[reference]}; "
            "give the path of yours, or rename it"
        )
    known = own | packaged
    if reference not in known:
        raise Refusal(describe_unknown("study", reference, known))
    return known[reference]


def is_packaged(file: Path) -> bool:
    return any(file.resolve().is_relative_to(top.resolve()) for top in (PACKAGED_CONF, _REFERENCE))


def root_of(file: Path) -> Path:
    """Where a study's paths start: the working folder for a packaged one with no files."""
    return Path.cwd() if file.resolve().is_relative_to(PACKAGED_CONF.resolve()) else file.parent


def _yaml_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*") if file.suffix in _SUFFIXES and file.is_file())
