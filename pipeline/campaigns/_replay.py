"""The replies in an `agent_log.jsonl`, served again."""

from pathlib import Path

from evostudy.pipeline.campaigns._archive import AGENT_LOG, read_log
from evostudy.pipeline.campaigns._records import Exchange
from evostudy.pipeline.etif import EventError, Usage
from evostudy.pipeline.results import ResultError
from evostudy.pipeline.scaffolds.models import (
    Client,
    Memo,
    Model,
    OutOfReplies,
    Reply,
    Request,
    forgetful,
)
from evostudy.pipeline.settings import Refusal


class AgentReplay(Model, frozen=True, tag="replay"):
    """Answers each call as the campaign at `path` was answered, for free."""

    path: str
    """A run's folder, or its `agent_log.jsonl`."""

    def check(self, root: Path, *, needs_prices: bool = False) -> None:
        log = self._log(root)
        if not log.is_file():
            raise Refusal(f"there is nothing to replay: {log} does not exist")
        try:
            exchanges = read_log(log, Exchange)
        except ResultError as error:
            raise Refusal(f"{log} is not the {AGENT_LOG} of an evostudy run: {error}") from None
        if not exchanges:
            raise Refusal(f"there is nothing to replay: {log} holds no reply")

    def sources(self, root: Path) -> set[Path]:
        return {self._log(root)}

    def connect(self, root: Path) -> Client:
        return _ReplayClient(read_log(self._log(root), Exchange))

    def _log(self, root: Path) -> Path:
        path = root / self.path
        return path / AGENT_LOG if path.is_dir() else path


class _ReplayClient(Client):
    name = "replay"

    def __init__(self, exchanges: list[Exchange]) -> None:
        self._exchanges = {exchange.request.call_id: exchange for exchange in exchanges}

    def call(self, request: Request, memo: Memo = forgetful) -> Reply:
        if (recorded := self._exchanges.get(request.call_id)) is None:
            raise OutOfReplies(request.call_id)
        # Not the whole prompt, whose scores another processor may round differently.
        if recorded.request.subject_sha256 != request.subject_sha256:
            raise ValueError(
                f"the recorded reply to {request.call_id} followed other candidates. A replay "
                "needs the recording's problem, evaluations and seed"
            )
        answer = recorded.response
        return Reply(
            model=answer.model,
            texts=[recorded.raw_response],
            usage=None if answer.usage is None else Usage(0, 0, 0, 0.0),
            replayed_usage=answer.replayed_usage or answer.usage,
            error=None if answer.error is None else EventError("RequestRefused", answer.error),
        )
