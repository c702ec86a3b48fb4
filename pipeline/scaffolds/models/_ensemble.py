"""Several models behind one arm."""

from typing import Annotated

from msgspec import Meta

from evostudy.pipeline.scaffolds.models._model import Model
from evostudy.pipeline.scaffolds.models._mutator import Mutator
from evostudy.pipeline.scaffolds.models._openai import OpenAIModel
from evostudy.pipeline.scaffolds.models._replay import Replay


class Ensemble(Model, frozen=True, tag="ensemble"):
    """Gives each call to one of `models`, in proportion to their weights."""

    models: Annotated[tuple[OpenAIModel | Mutator, ...], Meta(min_length=1)]
    """Each is an `openai` model or a `mutator`, with its `weight`."""

    @property
    def members(self) -> tuple[Model, ...]:
        return self.models


AnyModel = Mutator | OpenAIModel | Ensemble | Replay
