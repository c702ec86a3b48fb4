"""The user's own Python: naming it (`model.py:loss`), loading it, and knowing what it reads."""

from evostudy.pipeline.user_code._loading import fresh_user_code, load_reference
from evostudy.pipeline.user_code._references import (
    check_reference,
    definition_digest,
    files_under,
    hash_files,
    hash_kernels,
    import_closure,
    reference_sources,
    split_reference,
)

__all__ = [
    "check_reference",
    "definition_digest",
    "files_under",
    "fresh_user_code",
    "hash_files",
    "hash_kernels",
    "import_closure",
    "load_reference",
    "reference_sources",
    "split_reference",
]
