"""Reads what a task folder says about itself, from Galapagos's card or OpenEvolve's config."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from evostudy.pipeline.problems.programs._problem import Megabytes, Seconds
from evostudy.pipeline.problems.programs.folders._files import CLUTTER
from evostudy.pipeline.problems.programs.isolation import Limits
from evostudy.pipeline.settings import NULLS, Refusal, describe_unknown, parse_settings
from evostudy.pipeline.settings.yaml_files import read_yaml

MAX_TEXT_BYTES = 16 << 20

# YAML would read `no` or `2024` at these places as something other than text.
_TEXT_PLACES = re.compile(
    r"(/[^/]*){0,2}:|/name|/(description|summary|prompt/\w+|components/\w+)"
    r"|/database/feature_dimensions\[]"
)
_DESCRIPTION = re.compile(r"(card|config)\.ya?ml(\.txt)?", re.IGNORECASE)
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
    est_runtime_s: Annotated[float, msgspec.Meta(ge=0, le=10**6)] = 0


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
    return _from_config(path, seed, evaluator, config or _find_config(path))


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
        language=_language_of(seed_file, card.language),
        suffix=seed_file.suffix,
        limits=Limits(seconds=4 * expected_seconds + 30),
        thresholds=[*thresholds, thresholds[-1]] if card.evaluation.cascade_evaluation else None,
        environment={name: str(value) for name, value in variables.items()},
    )


def _from_config(folder: Path, seed: str | None, evaluator: str | None, name: str | None) -> Layout:
    file = _find(folder, name) if name else None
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
        language=_language_of(seed_file, config.language),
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
        templates = Path(os.path.normpath(folder / prompt.template_dir))
        if len(message.split()) == 1 and not templates.is_dir():
            raise Refusal(
                f"{templates} does not exist; prompt.template_dir starts at the task folder"
            )
        for template in templates.glob("*.txt"):
            if template.stem == message:
                return _read_template(template, folder)
    return _DEFAULT_STATEMENT if message == "system_message" else message


def _read_template(template: Path, folder: Path) -> str:
    # Only then is it part of a run's identity.
    if any(map(CLUTTER.fullmatch, Path(os.path.relpath(template, folder)).parts)):
        raise Refusal(f"{template} is hidden or outside the task folder; copy or link it into that")
    return read_text(_find(template.parent, template.name))


def _parse[T: msgspec.Struct](file: Path, kind: type[T]) -> T:
    fields = read_yaml(file, _TEXT_PLACES, keys=kind.__struct_fields__)
    if fields is None:
        raise Refusal(f"{file} is empty; restore it, or delete it to run with the defaults")
    return parse_settings(_given(fields, kind, file), kind, str(file))


def _given(fields: object, kind: type[msgspec.Struct], file: Path) -> object:
    """The keys that are set: an empty or null one means its default."""
    if not isinstance(fields, dict):
        return fields
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    given = {}
    for key, value in fields.items():
        # Other keys are for the other frameworks, so a near miss would go unnoticed.
        if key not in types and (meant := str(key).lower()) in types:
            raise Refusal(f"{file}: the key '{key}' would be ignored; write '{meant}'")
        if key in types and value is not None and value not in NULLS:
            is_section = isinstance(types[key], msgspec.StructMeta)
            given[key] = _given(value, types[key], file) if is_section else value
    return given


def _find(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        others = [file.name for file in folder.glob(f"*{Path(name).suffix}")]
        hint = describe_unknown("file", name, others) if others else "add it"
        raise Refusal(f"the task folder {folder} has no file {name}: {hint}")
    if (folder / name).stat().st_size > MAX_TEXT_BYTES:
        limit = f"{MAX_TEXT_BYTES >> 20} MiB"
        raise Refusal(f"{folder / name} is larger than the limit of {limit}; move data out of it")
    return folder / name


def _find_config(folder: Path) -> str | None:
    """A task may have no config, so one with a nearly right name must not be passed over."""
    found = sorted(file.name for file in folder.glob("[Cc]*") if _DESCRIPTION.fullmatch(file.name))
    if found not in ([], ["config.yaml"], ["config.yml"]):
        raise Refusal(
            f"the task folder {folder} has {' and '.join(found)}; "
            "keep one, and name it config.yaml or card.yaml"
        )
    return found[0] if found else None


def _find_seed(folder: Path, name: str | None) -> Path:
    found = [file.name for file in sorted(folder.glob("initial_program.*"))]
    if name or "initial_program.py" in found:
        return _find(folder, name or "initial_program.py")
    if len(found) != 1:
        has = f"several seeds ({', '.join(found)})" if found else "no initial_program.py"
        raise Refusal(f"the task folder {folder} has {has}; name the seed with `initial_program`")
    return _find(folder, found[0])


def _language_of(seed: Path, stated: str | None) -> str:
    language = stated or _LANGUAGES.get(seed.suffix) or seed.suffix.removeprefix(".") or "text"
    return language.lower()
