"""Several models behind one arm."""

from typing import Annotated

from msgspec import Meta

from ._model import Model
from ._mutator import Mutator
from ._openai import OpenAIModel
from ._replay import Replay


class Ensemble(Model, frozen=True, tag="ensemble"):
    """Gives each call to one of `models`, in proportion to their weights."""

    models: Annotated[tuple[OpenAIModel | Mutator, ...], Meta(min_length=1)]

    @property
    def members(self) -> tuple[Model, ...]:
        return self.models


AnyModel = Mutator | OpenAIModel | Ensemble | Replay
