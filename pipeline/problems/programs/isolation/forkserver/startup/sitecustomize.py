"""Seeds the generators that untrusted code reaches without naming a seed.

Python imports this file on starting, so it also serves the interpreters that an evaluator starts.
"""

import itertools
import os
import random
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

SCRATCH_VARIABLE = "EVOSTUDY_SCRATCH"

_seed = 0


def seed_generators(seed: int) -> None:
    """Seed `random` now, and NumPy now or when it is imported."""
    global _seed
    _seed = seed
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        _seed_numpy(numpy_random)


def _seed_numpy(numpy_random: ModuleType) -> None:
    numpy_random.seed(_seed)
    # This is where `default_rng()` gets its entropy.
    numpy_random.bit_generator.randbits = random.Random(f"numpy {_seed}").getrandbits


class _SeedingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _seed_numpy(module)


class _NumpyFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numpy.random" else None
        if spec and spec.origin:
            spec.loader = _SeedingLoader(name, spec.origin)
        return spec


def _claim_seed(scratch: str) -> None:
    """Number one evaluation's interpreters, so that its repeated trials still differ."""
    for seed in itertools.count(1):
        try:
            os.close(os.open(f"{scratch}/.seed-{seed}", os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            continue
        seed_generators(seed)
        return


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _NumpyFinder)
    if SCRATCH_VARIABLE in os.environ:
        _claim_seed(os.environ[SCRATCH_VARIABLE])
