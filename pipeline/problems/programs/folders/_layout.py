"""Reads what a task folder says about itself, from Galapagos's card or OpenEvolve's config."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from evostudy.pipeline.problems.programs._problem import Megabytes, Seconds
from evostudy.pipeline.problems.programs.isolation import Limits
from evostudy.pipeline.settings import Refusal, parse_settings

T = TypeVar("T")

_DEFAULT_STATEMENT = "Improve the program so that its evaluator gives it a higher combined_score."
_LANGUAGES = {".py": "python", ".rs": "rust", ".js": "javascript", ".jl": "julia", ".txt": "text"}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A task folder, whichever framework it was written for."""

    folder: Path
    name: str
    description: Path | None
    """The card or the config."""
    seed: Path
    evaluator: Path
    statement: str
    language: str
    suffix: str
    limits: Limits
    thresholds: list[float] | None
    """The scores that open a cascade's second and third stage; None if it is switched off."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """For those of the evaluator's functions that accept them."""
    axes: list[str] = field(default_factory=list)
    """Metrics that describe a program rather than judge it."""
    environment: dict[str, str] = field(default_factory=dict)


class _Prompt(msgspec.Struct):
    system_message: str | None = None
    template_dir: str | None = None


class _Database(msgspec.Struct):
    feature_dimensions: list[str] = []


class _Evaluator(msgspec.Struct):
    timeout: Seconds = 300
    memory_limit_mb: Megabytes = 1
    cascade_evaluation: bool = True
    cascade_thresholds: tuple[float, ...] = (0.5, 0.75)
    evaluator_args: dict[str, Any] = {}


class _Config(msgspec.Struct):
    language: str | None = None
    file_suffix: str | None = None
    prompt: _Prompt = msgspec.field(default_factory=_Prompt)
    database: _Database = msgspec.field(default_factory=_Database)
    evaluator: _Evaluator = msgspec.field(default_factory=_Evaluator)


class _Components(msgspec.Struct):
    initial_program: str | None = None
    seed: str | None = None
    evaluator: str | None = None


class _Estimate(msgspec.Struct):
    est_runtime_s: float = 0


class _CardEvaluation(msgspec.Struct):
    cascade_evaluation: bool = True
    cascade_thresholds: list[float] = []
    env: dict[str, Any] | list[str] = {}


class _Card(msgspec.Struct):
    name: str | None = None
    description: str | None = None
    summary: str | None = None
    language: str | None = None
    components: _Components = msgspec.field(default_factory=_Components)
    constraint: _Estimate = msgspec.field(default_factory=_Estimate)
    metadata: _Estimate = msgspec.field(default_factory=_Estimate)
    evaluation: _CardEvaluation = msgspec.field(default_factory=_CardEvaluation)


def read_layout(path: Path, seed: str | None, evaluator: str | None, config: str | None) -> Layout:
    """The task in a folder, or of a card. The other arguments name files in place of its own."""
    if path.name == "card.yaml" and path.is_file():
        path = path.parent
    if not path.is_dir():
        problem = "is a file" if path.exists() else "does not exist"
        raise Refusal(f"{path} {problem}; `path` names a folder with a seed and evaluator.py")
    if config is None and (path / "card.yaml").is_file():
        return _from_card(path, seed, evaluator)
    return _from_config(path, seed, evaluator, config)


def read_text(path: Path) -> str:
    """A file's text, without a byte order mark and with Unix line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text; save it in that encoding") from None


def _from_card(folder: Path, seed: str | None, evaluator: str | None) -> Layout:
    card = _parse(folder / "card.yaml", _Card)
    seed_file = _find_seed(folder, seed or card.components.initial_program or card.components.seed)
    expected_seconds = card.constraint.est_runtime_s or card.metadata.est_runtime_s or 60
    thresholds = card.evaluation.cascade_thresholds or [0.3, 0.6]
    # A list would name variables of the user's to pass on, which only the study may ask for.
    variables = card.evaluation.env if isinstance(card.evaluation.env, dict) else {}
    return Layout(
        folder=folder,
        name=card.name or folder.name,
        description=folder / "card.yaml",
        seed=seed_file,
        evaluator=_find(folder, evaluator or card.components.evaluator or "evaluator.py"),
        statement=card.description or card.summary or _DEFAULT_STATEMENT,
        language=card.language or _language_of(seed_file),
        suffix=seed_file.suffix,
        limits=Limits(seconds=4 * expected_seconds + 30),
        thresholds=[*thresholds, thresholds[-1]] if card.evaluation.cascade_evaluation else None,
        environment={name: str(value) for name, value in variables.items()},
    )


def _from_config(folder: Path, seed: str | None, evaluator: str | None, name: str | None) -> Layout:
    usual = [file for file in (folder / "config.yaml", folder / "config.yml") if file.is_file()]
    file = _find(folder, name) if name else next(iter(usual), None)
    config = _parse(file, _Config) if file else _Config()
    seed_file, scoring = _find_seed(folder, seed), config.evaluator
    thresholds = [*scoring.cascade_thresholds, math.inf, math.inf]
    return Layout(
        folder=folder,
        name=folder.name,
        description=file,
        seed=seed_file,
        evaluator=_find(folder, evaluator or "evaluator.py"),
        statement=_statement_of(config.prompt, folder),
        language=config.language or _language_of(seed_file),
        suffix=config.file_suffix or seed_file.suffix,
        # OpenEvolve never enforced its memory limit, so a low one has not been put to the test.
        limits=Limits(
            seconds=scoring.timeout, memory_mb=max(scoring.memory_limit_mb, Limits().memory_mb)
        ),
        thresholds=thresholds if scoring.cascade_evaluation else None,
        arguments=scoring.evaluator_args,
        axes=config.database.feature_dimensions,
    )


def _statement_of(prompt: _Prompt, folder: Path) -> str:
    """The system message is the text itself, or the name of a template that holds it."""
    message = prompt.system_message or "system_message"
    if prompt.template_dir:
        for template in (folder / prompt.template_dir).glob("*.txt"):
            if template.stem == message:
                return read_text(template)
    return _DEFAULT_STATEMENT if message == "system_message" else message


def _parse(file: Path, kind: type[T]) -> T:
    try:
        fields = yaml.safe_load(read_text(file))
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold an API key.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise Refusal(f"{file} is not valid YAML{place}") from None
    return parse_settings(_without_nulls(fields or {}), kind, str(file))


def _without_nulls(fields: object, depth: int = 2) -> object:
    """An empty section or key means its default."""
    if not isinstance(fields, dict) or not depth:
        return fields
    return {
        key: _without_nulls(item, depth - 1) for key, item in fields.items() if item is not None
    }


def _find(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise Refusal(f"the task folder {folder} has no file {name}")
    return folder / name


def _find_seed(folder: Path, name: str | None) -> Path:
    found = [file.name for file in sorted(folder.glob("initial_program.*"))]
    if name or "initial_program.py" in found:
        return _find(folder, name or "initial_program.py")
    if len(found) != 1:
        has = f"several seeds ({', '.join(found)})" if found else "no initial_program.py"
        raise Refusal(f"the task folder {folder} has {has}; name the seed with `initial_program`")
    return folder / found[0]


def _language_of(seed: Path) -> str:
    return _LANGUAGES.get(seed.suffix, seed.suffix.removeprefix(".").lower() or "text")
