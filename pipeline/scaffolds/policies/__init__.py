"""The built-in scaffolds: each is a `Policy` and the `Scaffold` that holds its settings."""

from evostudy.pipeline.scaffolds._scaffold import Scaffold
from evostudy.pipeline.scaffolds.policies._baselines import BestOfN, Independent, TopK
from evostudy.pipeline.scaffolds.policies._beam_search import BeamSearch
from evostudy.pipeline.scaffolds.policies._evox import EvoX
from evostudy.pipeline.scaffolds.policies._meta_harness import MetaHarness
from evostudy.pipeline.scaffolds.policies._openevolve import OpenEvolve
from evostudy.pipeline.scaffolds.policies._shinka import Shinka
from evostudy.pipeline.scaffolds.policies.adaevolve import AdaEvolve
from evostudy.pipeline.scaffolds.policies.agent import Agent

SCAFFOLDS: dict[str, type[Scaffold]] = {
    scaffold.name: scaffold
    for scaffold in (
        OpenEvolve,
        AdaEvolve,
        EvoX,
        MetaHarness,
        Shinka,
        BestOfN,
        TopK,
        BeamSearch,
        Independent,
        Agent,
    )
}

__all__ = ["SCAFFOLDS"]
