"""`validate` and `export`."""

import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from evostudy.api import reading
from evostudy.cli._output import print_json, print_note, printable
from evostudy.pipeline.results import Finding, ResultError
from evostudy.pipeline.settings import Refusal

_MAX_FINDINGS = 100


def validate(arguments: Namespace) -> int:
    options = storage_options(arguments)
    findings = reading.validate(arguments.path, options, strict=arguments.strict)
    if arguments.replay and _is_valid(findings):
        findings += _replay(arguments.path, options, *arguments.replay)
    verdict = _is_valid(findings)
    if arguments.json:
        listed = [finding._asdict() for finding in findings]
        print_json({"path": arguments.path, "valid": verdict, "findings": listed})
    else:
        findings.sort(key=lambda finding: finding.severity != "error")
        for finding in findings[:_MAX_FINDINGS]:
            print(printable(f"{finding.severity}: {finding}"))
        if len(findings) > _MAX_FINDINGS:
            print(f"... and {len(findings) - _MAX_FINDINGS:,} more; --json lists all")
        conclusion = "valid" if verdict else "invalid. Restore or correct what the errors name."
        print(f"{arguments.path} is {conclusion}")
        if verdict and reading.is_bundle(arguments.path, options):
            unless = ", except as noted" if findings else ""
            print(f"Its files match their checksums, and follow from its raw runs{unless}.")
    return 0 if verdict else 1


def export(arguments: Namespace) -> int:
    from evostudy.pipeline.etif import (
        ARTIFACTS_FOLDER,
        DOCUMENT_FILE,
        EtifError,
        UnsupportedSchema,
        export_etif,
    )

    with (
        reading.local_copy(arguments.path, storage_options(arguments)) as source,
        tempfile.TemporaryDirectory(prefix="evostudy-") as scratch,
    ):
        destination = Path(arguments.output or Path(scratch, DOCUMENT_FILE))
        try:
            export_etif(source, destination, arguments.schema)
        except UnsupportedSchema as error:
            raise Refusal(str(error)) from None
        except EtifError as error:
            raise ResultError(printable(f"{error}\nNothing was exported.")) from None
        if not arguments.output:
            with destination.open("rb") as document:
                shutil.copyfileobj(document, sys.stdout.buffer)
            if Path(scratch, ARTIFACTS_FOLDER).exists():
                print_note(
                    f"The document refers to files in the run's {ARTIFACTS_FOLDER}/. "
                    "With -o FILE they are copied beside it."
                )
    return 0


def storage_options(arguments: Namespace) -> dict[str, object]:
    options: dict[str, object] = {}
    for option in arguments.storage_option:
        key, separator, value = option.partition("=")
        if not separator:
            raise Refusal("--storage-option takes KEY=VALUE")
        options[key] = {"true": True, "false": False}.get(value.lower(), value)
    return options


def _replay(path: str, options: dict[str, object], study: str, *overrides: str) -> list[Finding]:
    from evostudy.pipeline.evidence import load_bundle, replay_winners
    from evostudy.pipeline.study import load_study

    if not reading.is_bundle(path, options):
        raise Refusal("--replay takes a bundle")
    return replay_winners(load_bundle(path, options), load_study(study, overrides))


def _is_valid(findings: list[Finding]) -> bool:
    return all(finding.severity != "error" for finding in findings)
