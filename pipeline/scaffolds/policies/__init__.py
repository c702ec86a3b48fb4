"""The built-in scaffolds: each is a `Policy` and the `Scaffold` that holds its settings."""

from .._scaffold import Scaffold
from ._baselines import BestOfN, Independent, TopK
from ._openevolve import OpenEvolve

SCAFFOLDS: dict[str, type[Scaffold]] = {
    scaffold.name: scaffold for scaffold in (OpenEvolve, BestOfN, TopK, Independent)
}

__all__ = ["SCAFFOLDS"]
