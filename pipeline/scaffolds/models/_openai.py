"""The settings of a model behind an OpenAI-compatible server."""

import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta

from evostudy.pipeline.scaffolds.models._model import Client, Model
from evostudy.pipeline.settings import Count, Probability, Refusal, Settings

NonNegative = Annotated[float, Meta(ge=0, le=1e9)]

_REASONING_NAME = re.compile(r"(^|/)(o\d|gpt-[5-9])")
_SET_BY_US = {"model", "messages", "n", "stream", "tools", "tool_choice"}


class Prices(Settings, frozen=True):
    """Dollars per million tokens."""

    input: NonNegative
    output: NonNegative
    cached_input: NonNegative | None = None
    cache_write: NonNegative | None = None
    """For input that the server reports as written to its cache. Default: 1.25 times `input`."""

    def cost(self, prompt: int, completion: int, cached: int = 0, written: int = 0) -> float:
        """Dollars for a request's tokens. Those `cached` and `written` are part of the prompt's."""
        read_price = self.input if self.cached_input is None else self.cached_input
        write_price = 1.25 * self.input if self.cache_write is None else self.cache_write
        plain = (prompt - cached - written) * self.input + completion * self.output
        return (plain + cached * read_price + written * write_price) / 1e6


class OpenAIModel(Model, frozen=True, tag="openai"):
    """Any server that speaks OpenAI's chat completions. What is left out is the server's choice."""

    incidental = frozenset({"api_key_env", "timeout_seconds", "retry_seconds"})

    name: Annotated[str, Meta(min_length=1)]
    """The server's name for the model."""
    base_url: str | None = None
    """The server. Default: `OPENAI_BASE_URL`, or else OpenAI's own."""
    api_key_env: str | None = None
    """The variable that holds the key. `OPENAI_API_KEY` is assumed only without a `base_url`."""
    temperature: NonNegative | None = None
    """Sent as it is, except to a reasoning model."""
    top_p: Probability | None = None
    """Likewise."""
    max_tokens: Count | None = None
    """The longest reply."""
    reasoning_effort: str | None = None
    """Sent as it is."""
    reasoning: bool | None = None
    """Whether it takes `max_completion_tokens` and no sampling options. Default: by its name."""
    send_seed: bool = False
    """Send each call's own seed, which makes some servers repeatable and others refuse."""
    extra_body: dict[str, Any] = {}
    """Further fields of every request."""
    prices: Prices | None = None
    """Dollars per million `input` and `output` tokens. A budget in dollars needs them."""
    timeout_seconds: Annotated[float, Meta(gt=0, le=1e6)] = 600.0
    """How long the server may stay silent. The request then fails, and is not sent again."""
    retry_seconds: NonNegative = 120.0
    """How long an outage may last before the run stops."""

    def __post_init__(self) -> None:
        # Neither message quotes the value, which may be a secret.
        if self.api_key_env is not None and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env takes the name of an environment variable, not the key")
        if self.base_url is not None:
            url = urlsplit(self.base_url)
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError("base_url should look like http://127.0.0.1:8000/v1")
            if url.username or url.password or url.query:
                raise ValueError(
                    "base_url is stored with the results, so it takes no password or query; "
                    "name the key's variable in api_key_env"
                )
        if taken := _SET_BY_US & self.extra_body.keys():
            raise ValueError(
                f"extra_body cannot set '{min(taken)}', which evostudy sets; remove it"
            )

    @property
    def label(self) -> str:
        return self.name

    @property
    def is_paid(self) -> bool:
        return True

    @property
    def key_variable(self) -> str | None:
        """OpenAI's key never goes to another server unless the study says so."""
        return self.api_key_env or (None if self.base_url else "OPENAI_API_KEY")

    def parameters(self) -> dict[str, Any]:
        """The options that go with every request."""
        reasoning = self.reasoning
        if reasoning is None:
            reasoning = bool(self.reasoning_effort or _REASONING_NAME.search(self.name))
        options: dict[str, Any] = {"reasoning_effort": self.reasoning_effort}
        if reasoning:
            options.update(max_completion_tokens=self.max_tokens)
        else:
            options.update(
                max_tokens=self.max_tokens, temperature=self.temperature, top_p=self.top_p
            )
        return {key: value for key, value in options.items() if value is not None} | self.extra_body

    def check(self, root: Path, *, needs_prices: bool = False) -> None:
        if needs_prices and self.prices is None:
            raise Refusal(
                f"a budget in dollars needs the prices of the model '{self.name}', in dollars per "
                "million tokens: add prices: {input: ..., output: ...}"
            )

    def check_ready(self) -> None:
        if self.key_variable is None:
            return
        key = os.environ.get(self.key_variable, "").strip()
        # A key that was pasted in place of the variable's name can look like a name.
        variable = self.key_variable if self.key_variable.isupper() else "named by api_key_env"
        if not key:
            raise Refusal(
                f"the model '{self.name}' needs its key in the environment variable {variable}, "
                "which is not set; export it first"
            )
        if not (key.isascii() and key.isprintable()):
            raise Refusal(
                f"the environment variable {variable} holds characters that no key has; fix it"
            )

    def connect(self, root: Path) -> Client:
        from evostudy.pipeline.scaffolds.models._openai_client import OpenAIClient

        self.check_ready()
        return OpenAIClient(self)
