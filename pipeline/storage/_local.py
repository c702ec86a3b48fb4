"""A store in a folder of this machine."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evostudy.pipeline.storage._store import StorageError, Store

_DRAFT_PREFIX = ".draft-"


class LocalStore(Store):
    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.normpath(folder.expanduser().absolute()))
        self.url = self.identity = str(self.folder)

    def list(self, folder: str) -> dict[str, str]:
        with self._explained(folder):
            return dict(_walk(self.location(folder), ""))

    def read(self, path: str) -> bytes:
        with self._explained(path):
            try:
                return (self.folder / path).read_bytes()
            except (IsADirectoryError, NotADirectoryError):
                raise FileNotFoundError(path) from None

    def exists(self, path: str) -> bool:
        with self._explained(path):
            return (self.folder / path).is_file()

    def write(self, path: str, content: bytes) -> None:
        with self._explained(path):
            write_whole(self._new_file(path), content)

    def upload(self, path: str, file: Path) -> None:
        with self._explained(path), _draft(self._new_file(path), b"") as draft:
            shutil.copyfile(file, draft)
            draft.replace(self.folder / path)

    def download(self, path: str, file: Path) -> None:
        with self._explained(path):
            shutil.copyfile(self.folder / path, file)

    def create(self, path: str, content: bytes) -> bool:
        with self._explained(path):
            file = self._new_file(path)
            with _draft(file, content) as draft:
                with draft.open("rb") as written:
                    os.fsync(written.fileno())
                try:
                    # A link appears whole or not at all, and never replaces a file.
                    file.hardlink_to(draft)
                except FileExistsError:
                    return False
            return True

    def remove(self, path: str) -> None:
        with self._explained(path):
            (self.folder / path).unlink(missing_ok=True)

    def check_reachable(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise StorageError(f"the store {self.url} is a file; set storage.url to a folder")

    def within(self, folder: str) -> "LocalStore":
        return LocalStore(self.folder / folder)

    def _new_file(self, path: str) -> Path:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            raise StorageError(
                f"{self.location(path)}: {error.strerror or error} "
                "(check the disk's free space and the folder's permissions, or set storage.url)"
            ) from error


def write_whole(file: Path, content: bytes) -> None:
    """Write a file so that it appears complete or not at all."""
    with _draft(file, content) as draft:
        draft.replace(file)


def hash_file(file: Path) -> str:
    """SHA-256 of a file of any size."""
    digest = hashlib.sha256()
    # `hashlib.file_digest` clears a large buffer first, which is most of the time for a small run.
    with file.open("rb", buffering=0) as content:
        while block := content.read(1 << 16):
            digest.update(block)
    return digest.hexdigest()


def state_folder() -> Path:
    """Where this machine keeps Dagster's history and results that await upload."""
    if chosen := os.environ.get("EVOSTUDY_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_state_path

    return user_state_path("evostudy")


@contextmanager
def _draft(file: Path, content: bytes) -> Iterator[Path]:
    draft = file.with_name(_DRAFT_PREFIX + secrets.token_hex(8))
    try:
        draft.write_bytes(content)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        elif not entry.name.startswith(_DRAFT_PREFIX):
            try:
                status = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue  # Another process is at work in this folder.
            yield prefix + entry.name, f"{status.st_size}:{status.st_ctime_ns}"
