"""Campaigns: searches over discrete structures, on one loop that differs only in who proposes.

Each proposal is screened, tuned at L0 by our optimizers and archived. At fixed intervals a few
candidates are promoted to L1. Every slow or paid result is kept as a receipt when it arrives, and
a killed run resumes by repeating its steps against those receipts.
"""

from collections.abc import Mapping

from evostudy.pipeline.campaigns._methods import AgentCampaign, EvolvingCampaign, RandomCampaign
from evostudy.pipeline.methods import Method

CAMPAIGNS: Mapping[str, type[Method]] = {
    method.name: method for method in (AgentCampaign, RandomCampaign, EvolvingCampaign)
}

__all__ = ["CAMPAIGNS"]
