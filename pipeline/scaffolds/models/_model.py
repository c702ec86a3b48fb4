"""What every kind of model provides."""

from pathlib import Path
from typing import Self

from evostudy.pipeline.etif import Usage
from evostudy.pipeline.scaffolds.models._messages import Memo, Reply, Request, forgetful
from evostudy.pipeline.settings import Positive, Settings


class Client:
    """A model that is ready for calls, from any thread."""

    name: str
    reads_prompts: bool = True
    """False for the mutator, which can only change `Request.subject`."""

    def call(self, request: Request, memo: Memo = forgetful) -> Reply:
        """Raises `ModelUnavailable` when no call can succeed for now."""
        raise NotImplementedError

    def charge(self, request: Request, reply: Reply | None) -> Usage:
        """What to count against a budget, with no figure unknown.

        Without a reply, this is the most that the call is known to be able to cost.
        """
        return Usage(0, 0, 0, 0.0)

    def stop_retrying(self) -> None:
        """Send nothing more. Requests that are under way may still return."""

    def close(self) -> None:
        """Release the connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_retrying()
        self.close()


class Model(Settings, frozen=True, kw_only=True, tag_field="kind"):
    """The `model` of an arm."""

    weight: Positive = 1.0
    """Its share of an ensemble's calls."""

    @property
    def members(self) -> tuple["Model", ...]:
        """The models that take the calls: this one, unless it is an ensemble."""
        return (self,)

    @property
    def label(self) -> str:
        """Its name in a trajectory."""
        return str(self.__struct_config__.tag)

    @property
    def is_paid(self) -> bool:
        """Whether its calls use up tokens, and so can cost money."""
        return False

    def check(self, root: Path, *, needs_prices: bool = False) -> None:
        """Raise `Refusal` for a missing file, or for missing prices if they are needed."""

    def check_ready(self) -> None:
        """Raise `Refusal` for a missing key."""

    def sources(self, root: Path) -> set[Path]:
        """The user's files whose contents decide the replies."""
        return set()

    def connect(self, root: Path) -> Client:
        """A client for a model that is not an ensemble. Nothing is sent yet."""
        raise NotImplementedError
