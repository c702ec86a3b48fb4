import pytest

from tests.pipeline.etif.recorded import record_run


@pytest.fixture
def run(tmp_path):
    return record_run(tmp_path / "run")
