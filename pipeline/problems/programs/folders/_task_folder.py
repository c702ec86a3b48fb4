"""The `program` problem: a task folder, with the study's additions to it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec

from evostudy.pipeline.problems._problem import FinalData
from evostudy.pipeline.problems.programs._problem import ProgramProblem
from evostudy.pipeline.problems.programs._task import Scorer, Split, Task
from evostudy.pipeline.problems.programs.folders._files import (
    Survey,
    holds_api_key,
    imported_libraries,
    survey,
)
from evostudy.pipeline.problems.programs.folders._layout import Layout, read_layout, read_text
from evostudy.pipeline.problems.programs.folders._scoring import (
    DRIVER,
    STAND_INS,
    Scoring,
    make_prelude,
)
from evostudy.pipeline.problems.programs.isolation import Access, Sandbox
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.user_code import (
    check_reference,
    files_under,
    hash_files,
    import_closure,
)


class Function(NamedTuple):
    """One of the task's scoring functions."""

    file: Path
    name: str

    @property
    def reference(self) -> str:
        return f"{self.file}:{self.name}"


class TaskFolder(ProgramProblem, frozen=True, kw_only=True):
    """An OpenEvolve or Galapagos task. A file is sought in its folder, then beside the study."""

    kind: ClassVar[str] = "program"
    incidental: ClassVar[frozenset[str]] = ProgramProblem.incidental | {"final", "final_files"}

    path: str
    """The task's folder."""
    initial_program: str | None = None
    """The seed's file, if it has an unusual name."""
    evaluator: str | None = None
    """The evaluator's file, likewise."""
    config: str | None = None
    """The task's config, likewise."""
    statement: str | None = None
    """Text that replaces the task's own statement."""
    validation: str | None = None
    """`file.py:function`. Like `evaluate`, it takes the program's path."""
    final: str | None = None
    """Like `validation`. It scores each run's winner, once, in the final test."""
    final_files: tuple[str, ...] = msgspec.field(default=(), name="final_data")
    """Files and folders that only `final` may read."""
    data: tuple[str, ...] = ()
    """Files and folders outside the task folder that decide a score."""
    readable: tuple[str, ...] = ()
    """Further paths that the evaluator may read, such as a compiler's. They are not hashed."""
    environment: tuple[str, ...] = ()
    """The names of variables to pass on. Programs can read them too."""
    network: bool = False
    """Whether the evaluator, and so the program, may open connections."""
    confine: bool = True
    """False leaves only the limits and the clean environment."""

    def __post_init__(self) -> None:
        if self.final_files and not self.final:
            raise ValueError("`final_data` needs `final`, the function that reads it")

    def check(self, root: Path) -> None:
        layout = self._layout(root)
        read_text(layout.seed)
        functions = self._functions(root, layout, final=False)
        if layout.thresholds and b"def evaluate_stage1" in layout.evaluator.read_bytes():
            functions["train"] = Function(layout.evaluator, "evaluate_stage1")
        for function in (functions | self._functions(root, layout, final=True)).values():
            check_reference(root, function.reference)
        for path in _locate(root, layout, self.data + self.readable + self.final_files):
            if not path.exists():
                raise Refusal(f"{path} does not exist")

    def sources(self, root: Path) -> set[Path]:
        return self._survey(root, self._layout(root), final=False).files

    def final_data(self, root: Path) -> FinalData | None:
        if self.final is None:
            return None
        layout = self._layout(root)
        function = _function(root, layout, self.final)
        paths = _locate(root, layout, self.final_files)
        files = {file for path in paths for file in files_under(path)}
        # Every task has an evaluator.py, so the name includes the folder's.
        name = f"{function.file.parent.name}/{function.file.name}:{function.name}"
        sources = self._survey(root, layout, final=True).files
        return FinalData.of_function(root, function.reference, name, files, sources)

    @contextmanager
    def _open(self, root: Path, *, final: bool) -> Iterator[Task]:
        self.check(root)
        layout, passed = self._layout(root), self._passed_variables()
        functions = self._functions(root, layout, final=final)
        files = list(dict.fromkeys(function.file for function in functions.values()))
        found = self._survey(root, layout, final=final)
        code = _local_code(root, layout, functions)
        local_names = {part for file in found.files for part in (file.stem, file.parent.name)}
        import_path = dict.fromkeys([*(file.parent for file in files), layout.folder, root])
        with Sandbox(
            self._limits(layout.limits),
            self._access(root, layout, found, passed),
            preload=imported_libraries([DRIVER, *code, layout.seed], local_names),
            groundwork=DRIVER.read_text(encoding="utf-8"),
            prelude=make_prelude(layout, files, [path.absolute() for path in import_path]),
            parallel=self.parallel_evaluations,
        ) as sandbox:
            scoring = Scoring(sandbox, layout, passed)
            cascade = scoring.load(files[0])
            scorers: dict[Split, Scorer] = {
                split: partial(scoring.score, file, [function])
                for split, (file, function) in functions.items()
            }
            if cascade and layout.thresholds and not final:
                scorers["train"] = partial(scoring.score, layout.evaluator, cascade)
            described = hash_files(root, filter(None, [layout.description]))
            yield Task(
                name=layout.name,
                statement=self.statement or layout.statement,
                seed_program=read_text(layout.seed),
                language=layout.language,
                suffix=layout.suffix,
                evaluator_source=read_text(layout.evaluator),
                file_digests={
                    "card" if name.endswith("card.yaml") else "config": digest
                    for name, digest in described.items()
                },
                protections=sandbox.protections,
                scorers=scorers,
                variables=(*layout.environment, *passed),
            )

    def _layout(self, root: Path) -> Layout:
        folder = _join(root, self.path)
        return read_layout(folder, self.initial_program, self.evaluator, self.config)

    def _survey(self, root: Path, layout: Layout, *, final: bool) -> Survey:
        """The files that the search, or the final test, may read."""
        searching = _local_code(root, layout, self._functions(root, layout, final=False))
        testing = _local_code(root, layout, self._functions(root, layout, final=True))
        final_files = set(_locate(root, layout, self.final_files))
        withheld = set() if final else (testing - searching) | final_files
        declared = {*_locate(root, layout, self.data), *(final_files - withheld)}
        named = {
            layout.seed,
            *searching,
            *(testing - withheld),
            *filter(None, [layout.description]),
        }
        return survey([layout.folder, *sorted(declared | named)], withheld)

    def _functions(self, root: Path, layout: Layout, *, final: bool) -> dict[Split, Function]:
        references: dict[Split, str | None] = (
            {"final": self.final}
            if final
            else {"train": f"{layout.evaluator}:evaluate", "validation": self.validation}
        )
        return {
            split: _function(root, layout, reference)
            for split, reference in references.items()
            if reference
        }

    def _access(self, root: Path, layout: Layout, found: Survey, passed: dict[str, str]) -> Access:
        hidden = found.left_out | set(filter(holds_api_key, found.files))
        # The folder itself is not shared, so an evaluator may make files of its own in it.
        readable = [*found.entries(layout.folder), *_locate(root, layout, self.readable), STAND_INS]
        return Access(
            readable=tuple(path for path in readable if path not in hidden),
            hidden=tuple(sorted(hidden)),
            workdir=layout.folder,
            network=self.network,
            environment=layout.environment | passed,
            mechanisms=Access().mechanisms if self.confine else (),
        )

    def _passed_variables(self) -> dict[str, str]:
        if missing := [name for name in self.environment if name not in os.environ]:
            raise Refusal(f"`environment` passes {missing[0]} to the evaluator, but it is not set")
        return {name: os.environ[name] for name in self.environment}


def _join(folder: Path, name: str) -> Path:
    return Path(os.path.normpath((folder / Path(name).expanduser()).absolute()))


def _locate(root: Path, layout: Layout, names: Iterable[str]) -> list[Path]:
    choices = [(_join(layout.folder, name), _join(root, name)) for name in names]
    return [beside if beside.exists() and not own.exists() else own for own, beside in choices]


def _function(root: Path, layout: Layout, reference: str) -> Function:
    file, _, name = reference.rpartition(":")
    if not file:
        raise Refusal(
            f"'{reference}' should name a file and a function, as 'evaluator.py:held_out'"
        )
    return Function(_locate(root, layout, [file])[0], name)


def _local_code(root: Path, layout: Layout, functions: dict[Split, Function]) -> set[Path]:
    # Tasks that share code tend to put their parent folder on `sys.path`.
    bases = (layout.folder, layout.folder.parent, root)
    files = [function.file for function in functions.values() if function.file.is_file()]
    return {module for file in files for base in bases for module in import_closure(base, file)}
