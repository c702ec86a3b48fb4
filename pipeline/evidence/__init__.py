"""Evidence: exported trajectories, the frozen plan, the final test and the bundle.

Each stage takes a `Launch`, reads only what earlier stages stored, and checks that itself.
"""

from evostudy.pipeline.evidence._bundle import Bundle, follow_latest, load_bundle
from evostudy.pipeline.evidence._drift import Drift, find_drift
from evostudy.pipeline.evidence._final_test import (
    FinalTest,
    finalize,
    finalize_if_due,
    look_up_final_test,
)
from evostudy.pipeline.evidence._plan import freeze_plan, is_settled, require_valid
from evostudy.pipeline.evidence._publishing import latest_bundle, publish_bundle
from evostudy.pipeline.evidence._rechecking import recheck_bundle
from evostudy.pipeline.evidence._replay import replay_winners
from evostudy.pipeline.evidence._trajectories import export_trajectories

__all__ = [
    "Bundle",
    "Drift",
    "FinalTest",
    "export_trajectories",
    "finalize",
    "finalize_if_due",
    "find_drift",
    "follow_latest",
    "freeze_plan",
    "is_settled",
    "latest_bundle",
    "load_bundle",
    "look_up_final_test",
    "publish_bundle",
    "recheck_bundle",
    "replay_winners",
    "require_valid",
]
