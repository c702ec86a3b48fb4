"""Result schema v1: a run's manifest and tables, and how to check them."""

from evostudy.pipeline.results._checks import check_run
from evostudy.pipeline.results._extras import (
    CELL_COLUMNS,
    SCHEMA_TABLES,
    FinishedRun,
    figure_marks,
    with_extras,
)
from evostudy.pipeline.results._figures import Extras, Figure, Layer
from evostudy.pipeline.results._findings import Finding, as_finding
from evostudy.pipeline.results._journal import encode_record, numbered_records, verified_payloads
from evostudy.pipeline.results._json import parse_json
from evostudy.pipeline.results._manifest import (
    BUNDLE_MANIFEST,
    MANIFEST,
    NATIVE_WORKER,
    SCHEMA_VERSION,
    Manifest,
    NotAManifest,
    ResultError,
    encode_manifest,
)
from evostudy.pipeline.results._outcome import (
    Best,
    Column,
    FinalScore,
    Outcome,
    RunError,
    Status,
    Usage,
    Winner,
)
from evostudy.pipeline.results._run import ReadFile, Run, open_run, read_folder, require_inside
from evostudy.pipeline.results._tables import decode_table, encode_table, write_table

__all__ = [
    "BUNDLE_MANIFEST",
    "CELL_COLUMNS",
    "MANIFEST",
    "NATIVE_WORKER",
    "SCHEMA_TABLES",
    "SCHEMA_VERSION",
    "Best",
    "Column",
    "Extras",
    "Figure",
    "FinalScore",
    "Finding",
    "FinishedRun",
    "Layer",
    "Manifest",
    "NotAManifest",
    "Outcome",
    "ReadFile",
    "ResultError",
    "Run",
    "RunError",
    "Status",
    "Usage",
    "Winner",
    "as_finding",
    "check_run",
    "decode_table",
    "encode_manifest",
    "encode_record",
    "encode_table",
    "figure_marks",
    "numbered_records",
    "open_run",
    "parse_json",
    "read_folder",
    "require_inside",
    "verified_payloads",
    "with_extras",
    "write_table",
]
