"""Buckets on moto, and on the real S3 server that `EVOSTUDY_TEST_S3` names, if it is set."""

import logging
import os
import secrets

import pytest


@pytest.fixture(scope="session")
def moto_endpoint():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(params=["moto", *(["server"] if os.environ.get("EVOSTUDY_TEST_S3") else [])])
def s3(request):
    """A study's `storage`, in a new bucket."""
    import s3fs

    is_moto = request.param == "moto"
    endpoint = (
        request.getfixturevalue("moto_endpoint") if is_moto else os.environ["EVOSTUDY_TEST_S3"]
    )
    bucket = f"test-{secrets.token_hex(6)}"
    file_system = s3fs.S3FileSystem(endpoint_url=endpoint, use_listings_cache=False)
    file_system.mkdir(bucket)
    yield {"url": f"s3://{bucket}/results", "options": {"endpoint_url": endpoint}}
    file_system.rm(bucket, recursive=True)
