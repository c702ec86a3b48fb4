"""Chooses the candidates that go on to L1."""

from collections.abc import Iterator
from random import Random

import msgspec

from evostudy.pipeline.campaigns._archive import Archive
from evostudy.pipeline.campaigns._records import Candidate, Promotion
from evostudy.pipeline.problems.structures import L1


def promotions(archive: Archive, l1: L1, rng: Random) -> Iterator[Candidate]:
    """The best unrefined candidate, then a control or the best of a niche that L1 has not seen."""
    ranked = archive.ranked()
    if (leader := next((found for found in ranked if found.l1 is None), None)) is None:
        return
    promotion = Promotion(
        role="leader",
        after_candidates=len(archive.candidates),
        requested_evaluations=l1.evaluations,
    )
    yield msgspec.structs.replace(leader, l1=promotion)

    seen = {found.l0.niche for found in ranked if found.l1 or found is leader}
    if rng.random() < l1.control_rate:
        promotion = msgspec.structs.replace(promotion, role="control")
        lower_half = ranked[(len(ranked) + 1) // 2 :]
        choices = [found for found in lower_half if found.l1 is None and found is not leader]
    else:
        promotion = msgspec.structs.replace(promotion, role="niche")
        choices = [found for found in ranked if found.l0.niche not in seen][:1]
    if choices:
        yield msgspec.structs.replace(rng.choice(choices), l1=promotion)
