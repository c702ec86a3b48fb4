"""What the agent is told, and how its reply is read."""

import json
import re
from contextlib import suppress

from evostudy.pipeline.campaigns._proposing import Turn
from evostudy.pipeline.campaigns._records import Candidate, Proposal

SYSTEM = (
    "You propose discrete structures for a search. An optimizer tunes the numbers of each one and "
    "a program scores it, so your rationale is kept but never scored. Answer with one JSON object: "
    '{"structure": "...", "rationale": "..."}'
)

_GOALS = {
    "bootstrap": "Propose a promising structure from what you know.",
    "explore": "Propose a promising structure of a kind that has not been tried.",
    "exploit": "Propose a structure that improves on the best so far.",
}
_SHOWN_LEADERS = 10
_SHOWN_ELITES = 20
_SHOWN_STRUCTURES = 200
_SHOWN_REJECTIONS = 5
_READ_CHARACTERS = 20_000
"""Of a reply's end. Some models think aloud first."""
_OBJECT_START = re.compile(r'\{\s*"')


def proposal_prompt(turn: Turn) -> str:
    archive, rules = turn.archive, turn.problem.diversity
    sections = {"Already evaluated": list(archive.candidates)[-_SHOWN_STRUCTURES:]}
    if turn.phase != "bootstrap":
        leaders = archive.ranked()[: max(_SHOWN_LEADERS, rules.protected_top)]
        others = [elite for elite in archive.elites() if elite not in leaders][:_SHOWN_ELITES]
        sections["Best by the cheap proxy, L0 (higher is better)"] = list(map(_describe, leaders))
        sections["Best of other niches"] = list(map(_describe, others))
    sections["Recently rejected"] = [
        f"{json.dumps(event.variant_key[:200])}: {event.detail[:200]}"
        for event in archive.events
        if event.variant_key is not None
    ][-_SHOWN_REJECTIONS:]
    goal = _GOALS[turn.phase]
    if turn.phase == "explore" and rules.minimum_edit_distance:
        goal += (
            f" It must be at least {rules.minimum_edit_distance} edits"
            f" from each of the best {rules.protected_top}."
        )
    listed = ["\n- ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([turn.model.task, *listed, goal])


def repair_prompt(turn: Turn, reply: str) -> str:
    return (
        f"{proposal_prompt(turn)}\n\nYour last reply held no such JSON object. It ended with "
        f"{json.dumps(reply[-2000:])}\nAnswer again, with the object alone."
    )


def read_proposal(reply: str) -> Proposal | None:
    """The last JSON object that has a structure, whatever prose or fences surround it."""
    reply = reply[-_READ_CHARACTERS:]
    for start in reversed(list(_OBJECT_START.finditer(reply))):
        with suppress(ValueError, RecursionError):
            found, _ = json.JSONDecoder().raw_decode(reply, start.start())
            if isinstance(found.get("structure"), str):
                texts = found["structure"].strip(), str(found.get("rationale") or "")
                return Proposal(*(text.encode(errors="replace").decode() for text in texts))
    return None


def _describe(candidate: Candidate) -> str:
    figures = {"score": candidate.l0_score, **candidate.l0.metrics}
    facts = [f"{name} {value:.7g}" for name, value in figures.items() if value is not None]
    if candidate.l1_score is not None:
        facts.append(f"passed the faithful model, L1, with {candidate.l1_score:.7g}")
    elif candidate.l1 is not None:
        facts.append("did not pass the faithful model, L1")
    return f"{candidate.variant_key}: {', '.join(facts)}"
