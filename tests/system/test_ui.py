"""`evostudy ui` with its real daemon, driven in Chromium."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from urllib.parse import quote
from urllib.request import urlopen

import dagster as dg
import psutil
import pytest

from benchmarks.s3_server import free_port
from evostudy import load_bundle, study_status
from evostudy.assets.names import identifier
from tests.pipeline.execution.test_failures import WAYS_TO_END
from tests.studies import (
    COUNTED_FINAL,
    MODEL,
    OWN,
    SPHERE,
    final_calls,
    is_running,
    wait_until,
    write_files,
    write_study,
)

pytestmark = pytest.mark.system

FLAKY = MODEL + COUNTED_FINAL + "import os\ndef flaky(x): return 1 / os.path.exists('mended')"
LOCATION = "locations/evostudy.assets.definitions"


class Ui:
    def __init__(self, browser, folder, port):
        self.browser, self.folder, self.url = browser, folder, f"http://127.0.0.1:{port}"

    def runs(self, study):
        with dg.DagsterInstance.from_config(str(self.folder / "home" / "dagster")) as instance:
            return instance.get_runs(dg.RunsFilter(tags={"evostudy/study": study}))

    def text(self):
        return self.browser.execute_script("return document.body.innerText")

    def open(self, path, showing):
        self.browser.get(f"{self.url}/{path}")
        self.wait_for(showing)

    def wait_for(self, text):
        wait_until(lambda: text in self.text(), 90)

    def click(self, label):
        def try_once():
            with suppress(Exception):  # Buttons come, go and change as the page loads.
                xpath = f"//button[not(@disabled)][starts-with(normalize-space(), '{label}')]"
                self.browser.find_elements("xpath", xpath)[-1].click()
                return True

        self.wait_for(label)
        wait_until(try_once, 90)

    def launch(self, job, config=None):
        run_config = json.dumps({"resources": {"study": {"config": config or {}}}})
        self.open(
            f"{LOCATION}/jobs/{job}/playground/setup?config={quote(run_config)}", "Launch Run"
        )
        self.click("Launch Run")
        wait_until(lambda: "/runs/" in self.browser.current_url, 90)

    def ended_run(self, study, count):
        """The study's latest run, once it has had this many and that one has ended."""
        wait_until(lambda: len(runs := self.runs(study)) == count and runs[0].is_finished, 180)
        return self.runs(study)[0]


@pytest.fixture(scope="module")
def ui(browser, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("ui"), free_port()
    problems = {
        "own": OWN | {"final": "model.py:test"},
        "flaky": OWN | {"objective": "model.py:flaky"},
    }
    arms = {"de": {"method": "de", "problems": ["own"]}, "random": {"method": "random"}}
    write_study(
        folder, {"model.py": FLAKY}, "tuning.yaml", name="tuning", problems=problems, arms=arms
    )
    stuck = {"stuck": OWN | {"objective": "ends.py:sleeps"}}
    write_study(
        folder, {"ends.py": WAYS_TO_END}, "stuck.yaml", name="stuck", problems=stuck, seeds=1
    )
    schedule = {"cron": "* * * * *", "time_zone": "Europe/Berlin", "mode": "extend"}
    write_study(
        folder, None, "nightly.yaml", name="nightly", problems={"ball": SPHERE}, schedule=schedule
    )
    write_files(folder, {"typo.yaml": "name: typo\nseeds: 1\nproblems: {}\narm: {}"})
    server = subprocess.Popen(
        [sys.executable, "-m", "evostudy", "ui", "--port", str(port)],
        cwd=folder,
        env=os.environ | {"EVOSTUDY_HOME": str(folder / "home")},
        stdout=(folder / "ui.log").open("w"),
        stderr=subprocess.STDOUT,
    )

    def is_up():
        assert server.poll() is None
        with suppress(OSError):
            return urlopen(f"http://127.0.0.1:{port}/server_info").status == 200

    try:
        wait_until(is_up)
        yield Ui(browser, folder, port)
    finally:
        browser.save_screenshot(str(folder / "last-page.png"))
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def test_the_ui_runs_sweeps_reruns_finalizes_terminates_and_keeps_a_schedule(ui):
    """One test, as starting the UI takes far longer than any step."""
    check_studies_load(ui)
    check_a_sweep_from_the_launchpad(ui)
    check_only_the_finalize_job_opens_the_final_test(ui)
    check_terminating(ui)
    check_the_schedule(ui)


def check_studies_load(ui):
    ui.open(f"assets/broken_studies/{identifier('typo.yaml')}", "did you mean 'arms'")
    ui.open(f"{LOCATION}/asset-groups/quickstart", "frozen_plan")
    addresses = {
        connection.laddr.ip
        for process in psutil.Process().children(recursive=True)
        for connection in process.net_connections("tcp")
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses <= {"127.0.0.1", "::1"}


def check_a_sweep_from_the_launchpad(ui):
    ui.launch("tuning", {"overrides": ["arms.extra.method=cmaes"]})
    assert ui.ended_run("tuning", 1).is_failure
    ui.wait_for("reload the definitions")

    sweep = ["arms.de.population=8,16"]
    ui.launch("tuning", {"overrides": sweep})
    assert ui.ended_run("tuning", 2).is_success
    swept = study_status(ui.folder / "tuning.yaml", sweep)
    assert set(load_bundle(swept.bundle).record.arms) == {
        "de[population=8]",
        "de[population=16]",
        "random",
    }
    ui.open("assets/tuning/arms/random?view=checks", "completed")
    ui.open("assets/tuning/bundle", "report.html")

    (ui.folder / "mended").touch()
    ui.open("assets/tuning/arms/random", "failed")
    ui.click("Materialize")
    wait_until(lambda: not study_status(ui.folder / "tuning.yaml", sweep).unsuccessful, 180)
    assert [
        run.status for run in study_status(ui.folder / "tuning.yaml").runs if run.arm == "de"
    ] == ["missing"] * 2
    ui.open("assets/tuning/bundle", "report.html")
    ui.click("Materialize")
    wait_until(
        lambda: load_bundle(study_status(ui.folder / "tuning.yaml").bundle).manifest.partial, 180
    )


def check_only_the_finalize_job_opens_the_final_test(ui):
    ui.open(f"{LOCATION}/asset-groups/tuning", "frozen_plan")
    ui.click("Materialize all")
    wait_until(
        lambda: not load_bundle(study_status(ui.folder / "tuning.yaml").bundle).manifest.partial,
        180,
    )
    assert final_calls(ui.folder) == []
    before = len(ui.runs("tuning"))
    ui.launch("tuning__finalize")
    assert ui.ended_run("tuning", before + 1).is_success
    assert len(final_calls(ui.folder)) == 4


def check_terminating(ui):
    ui.launch("stuck")
    wait_until((ui.folder / "pids").exists, 180)
    ui.click("Terminate")
    ui.click("Terminate 1 run")
    assert ui.ended_run("stuck", 1).status == dg.DagsterRunStatus.CANCELED
    wait_until(lambda: not any(map(is_running, json.loads((ui.folder / "pids").read_text()))), 20)
    assert [run.status for run in study_status(ui.folder / "stuck.yaml").runs] == ["cancelled"]


def check_the_schedule(ui):
    wait_until(lambda: any(run.is_success for run in ui.runs("nightly")), 180)
    seeds = [
        run.seed
        for run in study_status(ui.folder / "nightly.yaml").runs
        if run.status == "completed"
    ]
    assert seeds[:4] == [1, 2, 3, 4]
