"""The optimizers that tune a proxy, and how they divide a candidate's evaluations."""

from itertools import accumulate, batched, pairwise
from typing import Any, NamedTuple

from evostudy.pipeline.optimizers import OPTIMIZERS, Optimizer
from evostudy.pipeline.problems.structures import L0
from evostudy.pipeline.settings import Positive, Refusal, describe_unknown, parse_settings

INNER_OPTIMIZERS = {name: kind for name, kind in OPTIMIZERS.items() if issubclass(kind, Optimizer)}


class Stage(NamedTuple):
    optimizer: Optimizer
    share: float


def parse_stages(l0: L0) -> list[Stage]:
    """Raises `Refusal`."""
    return [_parse(dict(entry), f"l0.optimizers[{at}]") for at, entry in enumerate(l0.optimizers)]


def divide(evaluations: int, l0: L0, stages: list[Stage]) -> list[list[int]]:
    """For each retry, each stage's evaluations. They add up to `evaluations` exactly."""
    step = (l0.growth - 1) / max(l0.retries - 1, 1)
    weights = [(1 + step * retry) * stage.share for retry in range(l0.retries) for stage in stages]
    sums = list(accumulate(weights, initial=0.0))
    marks = [round(evaluations * (part / sums[-1])) for part in sums]
    caps = [end - start for start, end in pairwise(marks)]
    return list(map(list, batched(caps, len(stages), strict=True)))


def _parse(fields: dict[str, Any], where: str) -> Stage:
    name = str(fields.pop("method", ""))
    if name not in INNER_OPTIMIZERS:
        raise Refusal(f"{where}: {describe_unknown('method', name, INNER_OPTIMIZERS)}")
    if taken := fields.keys() & Optimizer.__struct_fields__:
        raise Refusal(f"{where}: '{min(taken)}' is for a whole arm, not for a stage of L0")
    share = parse_settings(fields.pop("share", 1.0), Positive, f"{where}.share")
    return Stage(parse_settings(fields, INNER_OPTIMIZERS[name], where, ["method", "share"]), share)
