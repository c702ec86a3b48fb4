"""`ui`."""

import socket
from argparse import Namespace
from pathlib import Path

from evostudy.assets.ui import serve_ui
from evostudy.pipeline.settings import Refusal


def ui(arguments: Namespace) -> int:
    for path in arguments.studies:
        if not Path(path).exists():
            raise Refusal(f"{path} does not exist")
    try:
        socket.create_server(("127.0.0.1", arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise Refusal(
            f"cannot use port {arguments.port}: {error}; choose one with --port"
        ) from None
    serve_ui(arguments.port, arguments.studies)
