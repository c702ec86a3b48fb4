"""Which files a confined fork may read: the system's software, Python's, and the task's."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .protocol import Plan

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")

# Never a whole prefix: projects live in /usr/src, and some beside their own pyvenv.cfg.
_IN_A_PREFIX = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
_SYSTEM = (
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/passwd",
    "/etc/R",
    "/nix/store",
    "/sys/devices/system/cpu",
)
_FOR_NETWORK = (
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/certs",
)


def readable_paths(plan: Plan) -> list[Path]:
    """Existing files and folders, none of them inside another."""
    prefixes = ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)
    software = _outermost(
        [
            *(Path(prefix, name) for prefix in prefixes for name in _IN_A_PREFIX),
            *map(Path, _SYSTEM + (_FOR_NETWORK if plan.network else ())),
            *(folder for folder in map(Path, sys.path) if folder.name == "site-packages"),
            *_link_chain(Path(sys.executable)),
        ]
    )
    # An editable install puts a whole project on the path, and its dotfiles hold credentials.
    imported = [
        entry
        for folder in map(Path, sys.path)
        if not any(map(folder.is_relative_to, software))
        for entry in (folder.glob("[!.]*") if folder.is_dir() else [folder])
    ]
    return _outermost([*software, *imported, *map(Path, plan.readable)])


def with_targets(paths: Iterable[Path]) -> set[Path]:
    """Each path that exists, and where it leads if it passes through a symbolic link."""
    return {form for path in paths if os.access(path, os.F_OK) for form in (path, path.resolve())}


def _outermost(paths: Iterable[Path]) -> list[Path]:
    existing = with_targets(paths)
    return sorted(path for path in existing if existing.isdisjoint(path.parents))


def _link_chain(path: Path) -> Iterator[Path]:
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / path.readlink()))
        yield path
