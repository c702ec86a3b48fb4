"""The commands and their options."""

import sys
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from typing import NoReturn

AddCommand = Callable[[str, str, str], ArgumentParser]

_FIRST_STEPS = """\
first steps:
  evostudy run quickstart     run a packaged study, and open the report that it names
  evostudy init mine          write a study of your own to edit
  evostudy list de            show the keys of a method, a problem or a model

Exit 0: done. 1: a run did not complete, or evidence is invalid. 2: a refusal."""
_OVERRIDES = """\
overrides:
  seeds=10 budget.evaluations=1e4    set keys of the study file
  arms.de.population=20,40           sweep; only the new cells run
  'arms.cma={method:cmaes}'          add an arm
  '~arms.old'                        leave one out

Give status, finalize and bundle the overrides that you gave run."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see '{self.prog} --help')\n")


class _ShowVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"evostudy {version('evostudy')}")
        parser.exit()


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = _Parser(
        prog="evostudy",
        description="Compare optimizers and LLM-driven evolutionary scaffolds.",
        epilog=_FIRST_STEPS,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    commands = _commands_of(parser)
    _add_study_commands(commands)
    _add_reading_commands(commands)
    _add_job_commands(commands)
    _add_other_commands(commands)
    if not (sys.argv[1:] if argv is None else argv):
        parser.exit(2, parser.format_help())
    arguments, rest = parser.parse_known_args(argv)
    # Overrides may also come after an option.
    if rest and ("overrides" not in arguments or any(word.startswith("-") for word in rest)):
        unknown = " ".join(word.partition("=")[0] for word in rest)
        advice = "; set a study's keys as in seeds=10" if "overrides" in arguments else ""
        parser.error(f"unrecognized arguments: {unknown}{advice}")
    if rest:
        arguments.overrides += rest
    return arguments


def _commands_of(parser: ArgumentParser) -> AddCommand:
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, handler: str, summary: str) -> ArgumentParser:
        command = subparsers.add_parser(name, help=summary, description=summary)
        command.set_defaults(handler=handler)
        return command

    return add


def _add_study_commands(add: AddCommand) -> None:
    run = add("run", "studies:run", "run what is missing, through to a bundle")
    status = add("status", "studies:status", "show every cell's state and the latest bundle")
    finalize = add("finalize", "studies:finalize", "freeze the plan and run the final test")
    bundle = add("bundle", "studies:bundle", "build a bundle from what is stored, or fetch it")
    for command in (run, status, finalize, bundle):
        command.epilog, command.formatter_class = _OVERRIDES, RawDescriptionHelpFormatter
        command.add_argument("study", metavar="STUDY", help="a YAML file, or a packaged name")
        command.add_argument(
            "overrides", metavar="OVERRIDE", nargs="*", default=[], help="KEY=VALUE; see below"
        )
        _add_json(command)
    run.add_argument(
        "--dry-run", action="store_true", help="show planned, stored and budgeted work"
    )
    run.add_argument(
        "--mode",
        choices=["fill", "extend", "replicate"],
        default="fill",
        help="extend adds fresh seeds; replicate runs every cell again and reports drift",
    )
    finalize.add_argument(
        "--reopen", metavar="REASON", help="open the final test again, on the record"
    )
    bundle.add_argument(
        "-o", "--output", metavar="FOLDER", help="also copy it here, in place of an earlier copy"
    )


def _add_reading_commands(add: AddCommand) -> None:
    validate = add("validate", "reading:validate", "check a run, an ETIF file or a bundle")
    validate.add_argument(
        "path", metavar="PATH", help="a file, folder or URL; STORE/bundles/STUDY is the latest"
    )
    validate.add_argument("--strict", action="store_true", help="treat warnings as errors")
    validate.add_argument(
        "--replay",
        metavar="STUDY",
        nargs="+",
        help="evaluate a bundle's winners again with this study (and overrides), on search data",
    )
    export = add("export", "reading:export", "write a scaffold run as ETIF")
    export.add_argument("path", metavar="RUN", help="our run, or one of Galapagos or OpenEvolve")
    export.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    export.add_argument("--schema", default="v1.1", help="v1.1 (the default) or v0.1")
    compare = add("compare", "comparing:compare", "compare runs or bundles, ours or others'")
    compare.add_argument(
        "paths", metavar="PATH", nargs="+", help="runs, bundles or folders of runs"
    )
    for command in (validate, export, compare):
        command.add_argument(
            "--storage-option",
            metavar="KEY=VALUE",
            action="append",
            default=[],
            help="for the file system of a URL, such as endpoint_url=...",
        )
    _add_json(validate)
    _add_json(compare)


def _add_job_commands(add_group: AddCommand) -> None:
    add = _commands_of(add_group("jobs", "", "run single native jobs (fcmaes.job/0.1)"))
    starting = [
        add("run", "jobs:run", "run a job to its end"),
        add("submit", "jobs:submit", "start a job in the background"),
    ]
    listing = add("list", "jobs:list_all", "show every job's state")
    get = add("get", "jobs:get", "show a job's state, progress and result")
    wait = add("wait", "jobs:wait", "wait until a job has ended")
    cancel = add("cancel", "jobs:cancel", "stop a job after its current wave of retries")
    repair = add("repair", "jobs:repair", "close the record of a job that lost its launcher")
    for command in starting:
        command.add_argument("file", metavar="FILE", help="the job, as JSON")
    for command in (get, wait, cancel, repair):
        command.add_argument("job", metavar="JOB", help="its id or its request_key")
    for command in (*starting, listing, get, wait, cancel, repair):
        command.add_argument("--folder", default="evostudy-jobs", help="where jobs are kept")
        _add_json(command)
    wait.add_argument("--timeout", metavar="SECONDS", type=float, help="default: no limit")
    cancel.add_argument("--now", action="store_true", help="kill it; its count is then unknown")


def _add_other_commands(add: AddCommand) -> None:
    ui = add("ui", "ui:ui", "start Dagster's UI and daemon on loopback")
    ui.add_argument("studies", metavar="PATH", nargs="*", help="study files or folders elsewhere")
    ui.add_argument("--port", type=int, default=3000, help="default: 3000")
    catalogue = add("list", "catalogue:list_catalogue", "list studies, methods, problems, models")
    catalogue.add_argument("name", metavar="NAME", nargs="?", help="show the keys of this one")
    catalogue.add_argument(
        "--schema", action="store_true", help="print the study file's JSON Schema"
    )
    _add_json(catalogue)
    init = add("init", "starter:init", "write a starter study")
    init.add_argument("folder", metavar="FOLDER", nargs="?", default=".", help="default: here")
    init.add_argument(
        "--from",
        dest="source",
        metavar="SOURCE",
        help="a packaged study to copy, or an OpenEvolve or Galapagos task folder to compare on",
    )


def _add_json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print one JSON object")
