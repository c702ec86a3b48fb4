"""A real S3 server (SeaweedFS's `weed`, from PATH) on loopback.

    python -m benchmarks.s3_server COMMAND...

runs a command with `EVOSTUDY_TEST_S3` set to the server's endpoint.
"""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any, Self

CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummysecret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_SERVICES = ("master", "volume", "filer", "s3")
_START_SECONDS = 120


class S3Server:
    def __init__(self) -> None:
        self._data = tempfile.TemporaryDirectory(prefix="seaweedfs-")
        self._ports = {
            f"{name}.port{kind}": free_port() for name in _SERVICES for kind in ("", ".grpc")
        }
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"

    def __enter__(self) -> Self:
        os.environ.update(CREDENTIALS)
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._data.cleanup()

    def start(self) -> None:
        """Returns once an object can be written."""
        self._process = subprocess.Popen(
            [
                *(
                    "weed",
                    "server",
                    f"-dir={self._data.name}",
                    "-ip=127.0.0.1",
                    "-ip.bind=127.0.0.1",
                ),
                *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=1000"),
                *("-s3", "-s3.port.iceberg=0"),
                *(f"-{name}={port}" for name, port in self._ports.items()),
            ],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):  # It starts its services one by one.
                socket.create_connection(("127.0.0.1", self._ports["s3.port"])).close()
                self._file_system().makedirs("ready", exist_ok=True)
                self._file_system().pipe_file("ready/probe", os.urandom(4096))
                return
            time.sleep(0.2)
        self.kill()
        raise RuntimeError("SeaweedFS did not start")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def new_storage(self) -> dict[str, Any]:
        """A study's `storage`, empty."""
        return {
            "url": f"s3://ready/{secrets.token_hex(6)}",
            "options": {"endpoint_url": self.endpoint},
        }

    def _file_system(self) -> Any:
        import s3fs

        return s3fs.S3FileSystem(endpoint_url=self.endpoint, use_listings_cache=False)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


if __name__ == "__main__":
    with S3Server() as server:
        code = subprocess.call(sys.argv[1:], env=os.environ | {"EVOSTUDY_TEST_S3": server.endpoint})
    sys.exit(code)
