"""A store behind any other fsspec URL."""

import copy
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec

from evostudy.pipeline.storage._store import STORE_MARKER, StorageError, Store, without_credentials

_VERSION_KEYS = ("size", "ETag", "etag", "generation", "LastModified", "mtime", "created")
_SHORTEST_SECRET = 8
_CREATE_TRIES = 5
_ADVICE = {
    "PermissionError": "check the credentials, and that they may list, read, write and delete here",
    "NoCredentialsError": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    "FileNotFoundError": "check that the bucket or folder exists",
}


class RemoteStore(Store):
    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self.url = without_credentials(url).rstrip("/")
        self._secrets = [text for text in _texts(options) if len(text) >= _SHORTEST_SECRET]
        with self._explained(""):
            # With a listings cache, files that another machine wrote would look missing.
            self._fs, root = fsspec.url_to_fs(url, **{**options, "use_listings_cache": False})
        self._root: str = root.rstrip("/")
        is_s3 = "s3" in self._fs.protocol
        self.identity = f"{self.url} {_s3_endpoint(self._fs) if is_s3 else ''}"
        # s3fs would otherwise ask for a file's size before each read, which doubles the requests.
        self._read_options = {"max_concurrency": 1} if is_s3 else {}

    def list(self, folder: str) -> dict[str, str]:
        base = self._full(folder)
        with self._explained(folder):
            found = self._fs.find(base, detail=True)
        return {
            name[len(base) + 1 :]: ":".join(str(info[key]) for key in _VERSION_KEYS if key in info)
            for name, info in found.items()
            if name.startswith(f"{base}/") and not name.endswith("/")
        }

    def read(self, path: str) -> bytes:
        with self._explained(path, absence_is_normal=True):
            return bytes(self._fs.cat_file(self._full(path), **self._read_options))

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = list(paths)
        if not wanted or not self._fs.async_impl:
            return super().read_many(wanted)
        with self._explained(wanted[0], absence_is_normal=True):
            # Unlike `cat`, this takes no path for a pattern.
            full = [self._full(path) for path in wanted]
            contents = self._fs.cat_ranges(full, None, None, **self._read_options)
            for content in contents:
                if isinstance(content, BaseException):
                    raise content
        return dict(zip(wanted, contents, strict=True))

    def exists(self, path: str) -> bool:
        with self._explained(path):
            try:
                return bool(self._fs.info(self._full(path))["type"] == "file")
            except FileNotFoundError:
                return False

    def write(self, path: str, content: bytes) -> None:
        self.write_many({path: content})

    def write_many(self, files: Mapping[str, bytes]) -> None:
        if files:
            with self._explained(next(iter(files))):
                self._make_folders(files)
                self._fs.pipe({self._full(path): content for path, content in files.items()})

    def upload(self, path: str, file: Path) -> None:
        with self._explained(path):
            self._make_folders([path])
            self._fs.put_file(str(file), self._full(path))

    def download(self, path: str, file: Path) -> None:
        with self._explained(path, absence_is_normal=True):
            self._fs.get_file(self._full(path), str(file))

    def create(self, path: str, content: bytes) -> bool:
        with self._explained(path):
            self._make_folders([path])
            self._try_to_create(self._full(path), content)
        # Servers refuse a duplicate with all kinds of error, so what is stored decides.
        return self.read_if_present(path) == content

    def remove(self, path: str) -> None:
        with self._explained(path), suppress(FileNotFoundError):
            self._fs.rm_file(self._full(path))

    def check_reachable(self) -> None:
        with self._explained(""):
            try:
                # Not `exists(bucket)`, which is also false for credentials limited to a prefix.
                self._fs.find(self._full(STORE_MARKER))
            except FileNotFoundError:
                bucket = self._root.partition("/")[0]
                raise StorageError(
                    f"the bucket '{bucket}' does not exist; create it first"
                ) from None

    def within(self, folder: str) -> "RemoteStore":
        part = copy.copy(self)
        part.url, part._root = self.location(folder), self._full(folder)
        return part

    @property
    def _has_buckets(self) -> bool:
        return hasattr(self._fs, "split_path")

    def _try_to_create(self, path: str, content: bytes) -> None:
        for tries in range(1, _CREATE_TRIES + 1):
            try:
                self._fs.pipe_file(path, content, mode="create")
                return
            except OSError as error:
                if self._fs.exists(path):
                    return
                # S3's answer while a rival's write is under way. Neither s3fs nor botocore retries.
                is_conflict = "ConditionalRequestConflict" in str(error.__cause__)
                if not is_conflict or tries == _CREATE_TRIES:
                    raise
            time.sleep(0.05 * 2**tries)

    def _make_folders(self, paths: Iterable[str]) -> None:
        # An object store needs no folders, and would create a mistyped bucket.
        if not self._has_buckets:
            for folder in {self._full(path).rpartition("/")[0] for path in paths}:
                self._fs.makedirs(folder, exist_ok=True)

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}" if path else self._root

    @contextmanager
    def _explained(self, path: str, absence_is_normal: bool = False) -> Iterator[None]:
        try:
            yield
        except StorageError:
            raise
        except Exception as error:  # Each file system has errors of its own.
            if absence_is_normal and isinstance(error, FileNotFoundError):
                raise
            cause = without_credentials(str(error) or type(error).__name__)
            for secret in self._secrets:
                cause = cause.replace(secret, "***")
            advice = _ADVICE.get(type(error).__name__, "check the network, and storage's settings")
            raise StorageError(f"cannot use {self.location(path)}: {cause} ({advice})") from None


def _s3_endpoint(file_system: Any) -> str:
    """In botocore's order of precedence."""
    chosen = file_system.endpoint_url or file_system.client_kwargs.get("endpoint_url")
    variables = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
    return str(chosen or variables)


def _texts(options: Mapping[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        if isinstance(value, Mapping):
            yield from _texts(value)
        elif isinstance(value, str) and key != "endpoint_url":
            yield value
