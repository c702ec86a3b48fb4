"""Makes text from untrusted code fit to store and to show."""

import re
import sysconfig
from pathlib import Path

from evostudy.pipeline.problems.programs.isolation.forkserver.protocol import SCRATCH

_ADDRESS = re.compile(r"(?<=\bat )0x[0-9a-f]{6,16}\b")
# The eight random characters that `tempfile` puts at the end of a name's stem.
_RANDOM_NAME = re.compile(rf"((?:{SCRATCH}|/tmp)/[\w-]*?|\btmp(?=\w+\.py))[a-z0-9_]{{8}}\b")
_PROCESS_ID = re.compile(r"\b(pid)([ =:]+)\d+", re.IGNORECASE)
_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("purelib", "stdlib")]


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters from the start and the end of `text`, all encodable."""
    if len(text) > limit:
        gap = "\n[...]\n"
        kept = (limit - len(gap)) // 2
        text = text[:kept] + gap + text[-kept:]
    return text.encode(errors="replace").decode()


def scrub(text: str, scratch: str, workdir: Path | None) -> str:
    """`text` without what differs from one execution, or one machine, to the next."""
    text = text.replace(scratch, SCRATCH)
    for folder in filter(None, [*_LIBRARY_FOLDERS, workdir]):
        text = text.replace(f"{folder}/", "")
    text = _RANDOM_NAME.sub(r"\1*", text)
    return _PROCESS_ID.sub(r"\1\2*", _ADDRESS.sub("0x*", text))
