"""Starts Dagster's UI and daemon, on loopback."""

import os
import sys
from typing import NoReturn

from evostudy.assets.instance import dagster_home, open_instance


def serve_ui(port: int, studies: list[str]) -> NoReturn:
    """Become `dagster dev`. `studies` are files or folders, beyond the working folder."""
    open_instance().dispose()
    os.environ.update(
        DAGSTER_HOME=str(dagster_home()),
        DAGSTER_DISABLE_TELEMETRY="1",
        EVOSTUDY_STUDIES=os.pathsep.join([*studies, os.environ.get("EVOSTUDY_STUDIES", "")]),
    )
    options = ["--module-name", "evostudy.assets.definitions", "--host", "127.0.0.1"]
    # With -P, a file of the user's such as `random.py` cannot shadow a library.
    command = [sys.executable, "-P", "-m", "dagster", "dev", *options, "--port", str(port)]
    os.execv(sys.executable, command)
