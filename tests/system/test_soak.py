import shutil

import pytest

from benchmarks.soak import soak


@pytest.mark.system
def test_a_short_soak_finds_no_fault():
    assert soak(kills=4, seed=1, with_server=shutil.which("weed") is not None).total() == 4
