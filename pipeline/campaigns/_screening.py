"""Turns away proposals that are invalid, known, or too like the leaders."""

from evostudy.pipeline.campaigns._archive import Archive
from evostudy.pipeline.campaigns._records import EventKind, Phase
from evostudy.pipeline.problems.structures import Diversity, StructureModel

MAX_STRUCTURE_CHARACTERS = 2_000


class Rejected(Exception):
    def __init__(self, kind: EventKind, structure: str, detail: str) -> None:
        super().__init__(detail)
        self.kind, self.structure = kind, structure[:MAX_STRUCTURE_CHARACTERS]


def screen(
    text: str, phase: Phase, model: StructureModel, rules: Diversity, archive: Archive
) -> str:
    """The structure in its one spelling. Raises `Rejected`."""
    try:
        if len(text) > MAX_STRUCTURE_CHARACTERS or not text.isprintable():
            raise ValueError(f"write one line of at most {MAX_STRUCTURE_CHARACTERS:,} characters")
        structure = model.check(text)
    except ValueError as error:
        raise Rejected("grammar_invalid", text, str(error)) from None
    if not isinstance(structure, str):
        raise TypeError(f"check should return the structure as text, not {structure!r:.100}")
    if structure in archive.candidates:
        raise Rejected("duplicate_variant", structure, "it has been evaluated")
    family = model.family(structure)
    variants = sum(found.structure_key == family for found in archive.candidates.values())
    if variants == rules.variants_per_family:
        raise Rejected("structure_variant_cap", structure, f"{family} has {variants} variants")
    if phase == "explore" and (needed := rules.minimum_edit_distance):
        for leader in archive.ranked()[: rules.protected_top]:
            if edit_distance(family, leader.structure_key) < needed:
                detail = f"it is fewer than {needed} edits from {leader.structure_key}"
                raise Rejected("diversity_rejected", structure, detail)
    return structure


def edit_distance(first: str, second: str) -> int:
    """Levenshtein's: the fewest characters to insert, delete or replace."""
    above = list(range(len(second) + 1))
    for done, one in enumerate(first, 1):
        row = [done]
        for index, other in enumerate(second):
            row.append(min(row[-1] + 1, above[index + 1] + 1, above[index] + (one != other)))
        above = row
    return above[-1]
