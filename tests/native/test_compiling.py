import shutil
import subprocess
import sys
from pathlib import Path

import evostudy.native

KERNEL = """
from evostudy.native.compiling import kernel
from evostudy.native.constant import VALUE

@kernel
def answer():
    return VALUE
"""
CALL = "from evostudy.native.asking import answer; print(answer(), len(answer.stats.cache_misses))"


def test_processes_compile_once_and_again_after_an_edit_elsewhere(tmp_path):
    native = tmp_path / "evostudy" / "native"
    native.mkdir(parents=True)
    shutil.copy(Path(evostudy.native.__file__).with_name("compiling.py"), native)
    (native.parent / "__init__.py").touch()
    (native / "asking.py").write_text(KERNEL)

    def answers(value, processes):
        (native / "constant.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-c", CALL]
        started = [
            subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
            for _ in range(processes)
        ]
        return sorted(process.communicate()[0].strip() for process in started)

    assert answers(1, processes=2) == ["1 0", "1 1"]
    assert answers(2, processes=1) == ["2 1"]
