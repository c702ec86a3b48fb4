"""The user's own Python: naming it (`model.py:loss`), loading it, and knowing what it reads."""

from evostudy.pipeline.user_code._folders import files_under, walk
from evostudy.pipeline.user_code._loading import fresh_user_code, load_reference
from evostudy.pipeline.user_code._reads import (
    is_library,
    note_inputs,
    note_search,
    noted_inputs,
)
from evostudy.pipeline.user_code._references import (
    MAX_PARENT_STEPS,
    as_made,
    changed_files,
    check_reference,
    definition_digest,
    hash_files,
    hash_kernels,
    import_closure,
    parse_module,
    reference_sources,
    split_reference,
)

__all__ = [
    "MAX_PARENT_STEPS",
    "as_made",
    "changed_files",
    "check_reference",
    "definition_digest",
    "files_under",
    "fresh_user_code",
    "hash_files",
    "hash_kernels",
    "import_closure",
    "is_library",
    "load_reference",
    "note_inputs",
    "note_search",
    "noted_inputs",
    "parse_module",
    "reference_sources",
    "split_reference",
    "walk",
]
