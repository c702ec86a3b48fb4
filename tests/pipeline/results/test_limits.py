"""Oversized files are refused before they are read, and large ones are hashed in pieces."""

import hashlib
import json
import subprocess
import sys

import pytest

CAP = 220 << 20
UNDER_A_CAP = f"""
import resource, sys
from evostudy.cli import main
resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
print([main(["validate", path]) for path in sys.argv[2:]], main(["jobs", "run", sys.argv[1]]))
"""


def hollow(file, size=3 << 30, start=b""):
    file.parent.mkdir(exist_ok=True)
    with file.open("wb") as sparse:
        sparse.write(start)
        sparse.truncate(size)
    return file


def linking(file, **keys):
    manifest = {"schema_version": 1, "artifacts": {"linked": file.name}, **keys}
    file.with_name("run.json").write_text(json.dumps(manifest))
    return file.parent


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_every_reader_keeps_under_a_memory_cap(tmp_path):
    large = hollow(tmp_path / "large/log.jsonl", CAP)
    with large.open("rb") as file:
        checksums = {large.name: hashlib.file_digest(file, "sha256").hexdigest()}
    (hollow(tmp_path / "older/config.yaml").parent / "trajectory.jsonl").write_text(
        '{"iteration": 0, "id": "a"}'
    )
    paths = [
        hollow(tmp_path / "job.json"),
        hollow(tmp_path / "manifest/run.json"),
        linking(hollow(tmp_path / "journal/r.jsonl", start=b'{"payload_json"')),
        hollow(tmp_path / "etif.json"),
        hollow(tmp_path / "stream.jsonl"),
        tmp_path / "older",
        linking(large, checksums=checksums),
    ]
    command = [sys.executable, "-c", UNDER_A_CAP, *paths]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert ran.stdout.endswith("[1, 1, 1, 1, 1, 0] 2\n"), ran.stderr
    assert (ran.stdout + ran.stderr).count("is over the limit of") == 6
