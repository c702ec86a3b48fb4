"""The store: a folder or a bucket, behind the few operations that the pipeline needs."""

from evostudy.pipeline.storage._local import LocalStore, hash_file, state_folder, write_whole
from evostudy.pipeline.storage._open import open_store
from evostudy.pipeline.storage._store import STORE_MARKER, StorageError, Store, without_credentials

__all__ = [
    "STORE_MARKER",
    "LocalStore",
    "StorageError",
    "Store",
    "hash_file",
    "open_store",
    "state_folder",
    "without_credentials",
    "write_whole",
]
