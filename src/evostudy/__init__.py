"""Compare optimizers and evolutionary scaffolds, with evidence that others can recheck.

    result = evostudy.run_study("quickstart", ["seeds=3"])
    table = evostudy.load_bundle(result.bundle).runs

Names are imported on first use, so that `import evostudy` costs nothing.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evostudy.api.comparing import compare
    from evostudy.api.reading import load_run, validate
    from evostudy.api.studies import (
        StudyResult,
        bundle_study,
        finalize_study,
        run_study,
        study_status,
    )
    from evostudy.pipeline.etif import EtifError, run_dir_to_etif
    from evostudy.pipeline.evidence import Bundle, load_bundle
    from evostudy.pipeline.optimizers import check_optimizer
    from evostudy.pipeline.results import ResultError, Run
    from evostudy.pipeline.settings import Refusal
    from evostudy.pipeline.storage import StorageError

_HOMES = {
    "api.comparing": ("compare",),
    "api.reading": ("load_run", "validate"),
    "api.studies": ("StudyResult", "bundle_study", "finalize_study", "run_study", "study_status"),
    "pipeline.etif": ("EtifError", "run_dir_to_etif"),
    "pipeline.evidence": ("Bundle", "load_bundle"),
    "pipeline.optimizers": ("check_optimizer",),
    "pipeline.results": ("ResultError", "Run"),
    "pipeline.settings": ("Refusal",),
    "pipeline.storage": ("StorageError",),
}

__all__ = [
    "Bundle",
    "EtifError",
    "Refusal",
    "ResultError",
    "Run",
    "StorageError",
    "StudyResult",
    "bundle_study",
    "check_optimizer",
    "compare",
    "finalize_study",
    "load_bundle",
    "load_run",
    "run_dir_to_etif",
    "run_study",
    "study_status",
    "validate",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"evostudy.{module}"), name)
    raise AttributeError(f"module 'evostudy' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
