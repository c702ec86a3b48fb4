"""A real Dask scheduler, with workers that share nothing but S3."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.s3_server import free_port
from evostudy import load_bundle, run_study
from tests import paid
from tests.studies import (
    MODEL,
    OWN,
    kill_and_await_family,
    manifests,
    run_cells,
    wait_until,
    write_study,
)

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.system

# Shortened, as the takeover of a dead worker's cell waits for its lease to expire.
QUICK_LEASES = "from evostudy.pipeline.execution import _leases as l; l.HEARTBEAT_SECONDS, l.EXPIRY_SECONDS = 1, 12"


@pytest.fixture
def cluster(tmp_path_factory):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            folder = tmp_path_factory.mktemp("machine")
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "dask",
                    *arguments,
                    "--host",
                    "127.0.0.1",
                    "--no-dashboard",
                    "--dashboard-address",
                    "127.0.0.1:0",
                ],
                cwd=folder,
                env=os.environ
                | {
                    "EVOSTUDY_HOME": str(folder / "home"),
                    "DASK_DISTRIBUTED__DIAGNOSTICS__NVML": "False",
                },
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process, folder

        start("scheduler", "--port", str(port))
        workers = [
            start(
                "worker",
                address,
                "--nthreads",
                "1",
                "--no-nanny",
                "--preload",
                QUICK_LEASES.replace("; ", "\n"),
            )
            for _ in range(2)
        ]
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield {"backend": "dask", "address": address}, workers


def test_a_cluster_gives_the_local_numbers_and_keeps_deadlines(tmp_path, s3, cluster):
    files = {
        "lib/helper.py": "OFFSET = 3",
        "data.txt": "4",
        "model.py": "from lib.helper import OFFSET\nDATA = float(open('data.txt').read())\n"
        + MODEL
        + "def stuck(x): time.sleep(300)",
        "final.py": "def test(x): return x[0]",
    }
    problems = {
        "own": OWN | {"data": ["data.txt"], "final": "final.py:test"},
        "stuck": OWN | {"objective": "model.py:stuck", "data": ["data.txt"]},
    }
    arms = {
        "de": {"method": "de", "problems": ["own"]},
        "limited": {"method": "random", "problems": ["stuck"], "budget": {"wall_seconds": 0.5}},
    }
    study = write_study(
        tmp_path,
        files,
        problems=problems,
        arms=arms,
        final_test="auto",
        storage=s3,
        execution=cluster[0],
    )
    result = run_study(study)
    assert [run.status for run in result.runs] == ["completed"] * 2 + ["timed_out"] * 2
    assert load_bundle(result.bundle, s3["options"]).manifest.final_test == "done"
    local = write_study(tmp_path, file="local.yaml", problems=problems, arms={"de": arms["de"]})
    run_cells(local)
    for name, run in manifests(local).items():
        assert run["best"] == manifests(study)[name]["best"]


def test_a_killed_worker_repeats_no_answered_call(tmp_path, s3, cluster):
    released = threading.Event()

    def stall_at_the_fourth(body):
        if len(server.requests) == 4:
            released.wait(120)
        return paid.reply(body)

    with paid.server(stall_at_the_fourth) as server, ThreadPoolExecutor(1) as thread:
        study = write_study(
            tmp_path, **paid.paid_study(server, calls=5), seeds=1, storage=s3, execution=cluster[0]
        )
        running = thread.submit(run_cells, study)
        wait_until(lambda: len(server.requests) == 4 and paid.synced_replies(s3) == 3)
        (busy,) = [process for process, folder in cluster[1] if any(folder.rglob("*.jsonl"))]
        kill_and_await_family(busy)
        released.set()
        running.result(180)
    (run,) = manifests(study).values()
    assert (run["status"], run["usage"]["model_calls"]) == ("completed", 5)
    assert (len(server.requests), paid.repeats(server)) == (6, 1)  # Only the unanswered call.
