"""Dagster's names for a study's parts. It allows only ASCII letters, digits and underscores."""

import keyword
import re

import dagster as dg

from evostudy.pipeline.study import Study, digest_of

STUDY_TAG = "evostudy/study"

_RESERVED = {
    *("context", "conf", "config", "meta", "input", "output", "type"),
    *("arg_dict", "input_arg_dict", "output_arg_dict", "dict", "int", "str", "float", "bool"),
    *keyword.kwlist,
}
# Dagster names a step's outputs `study__arms__ARM` and `study__arms__ARM_CHECK`.
_AMBIGUOUS = re.compile(r"__|_(valid|completed)$|^broken_studies$")


def identifier(name: str) -> str:
    """`name` if Dagster accepts it; otherwise something close that no other name maps to."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    if plain == name and name not in _RESERVED and not _AMBIGUOUS.search(name):
        return name
    return f"{plain}_{digest_of(name)[:6]}"


def arm_key(study: Study, entry: str) -> dg.AssetKey:
    return dg.AssetKey([identifier(study.name), "arms", identifier(entry)])


def stage_key(study: Study, stage: str) -> dg.AssetKey:
    return dg.AssetKey([identifier(study.name), stage])


def job_name(study: Study) -> str:
    return identifier(study.name)


def finalize_job_name(study: Study) -> str:
    return f"{job_name(study)}__finalize"
