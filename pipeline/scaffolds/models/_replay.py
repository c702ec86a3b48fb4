"""A recorded run's replies, served again."""

from pathlib import Path

import msgspec

from evostudy.pipeline.etif import STREAM_FILE, EtifError, Usage, read_rows
from evostudy.pipeline.scaffolds.models._messages import (
    Memo,
    OutOfReplies,
    Reply,
    Request,
    forgetful,
)
from evostudy.pipeline.scaffolds.models._model import Client, Model
from evostudy.pipeline.scaffolds.models._recorded import recorded_replies
from evostudy.pipeline.settings import Refusal


class Replay(Model, frozen=True, tag="replay"):
    """Answers each call as the run at `path` was answered, for free."""

    path: str
    """A run's folder, or its `evolutionary_trajectory.jsonl`."""

    def check(self, root: Path, *, needs_prices: bool = False) -> None:
        stream = self._stream(root)
        if not stream.is_file():
            raise Refusal(
                f"there is nothing to replay: {stream} does not exist; set `path` to a run's folder"
            )
        try:
            first = next(read_rows(stream), None)
        except EtifError:
            first = None
        if first is None or "evostudy" not in first.extensions:
            raise Refusal(
                f"{stream} is not the {STREAM_FILE} of an evostudy run; set `path` to one"
            )

    def sources(self, root: Path) -> set[Path]:
        return {self._stream(root)}

    def connect(self, root: Path) -> Client:
        return _ReplayClient(self._stream(root))

    def _stream(self, root: Path) -> Path:
        path = root / self.path
        return path / STREAM_FILE if path.is_dir() else path


class _ReplayClient(Client):
    name = "replay"

    def __init__(self, stream: Path) -> None:
        self._replies = recorded_replies(read_rows(stream), stream.parent)
        self._subjects = {
            row.details["call_id"]: row.extensions["evostudy"]["subject_sha256"]
            for row in read_rows(stream)
            if row.event_type == "model_call"
        }
        self.reads_prompts = any(reply.usage is not None for reply in self._replies.values())

    def call(self, request: Request, memo: Memo = forgetful) -> Reply:
        if (reply := self._replies.get(request.call_id)) is None:
            raise OutOfReplies(request.call_id)
        # Not the whole prompt, which may quote a metric such as a running time.
        if self._subjects[request.call_id] != request.subject_sha256:
            raise ValueError(
                f"the recorded reply to {request.call_id} is about another program. A replay "
                "needs the recording's problem, method, settings and seed, and repeatable scores"
            )
        if reply.usage is None:
            return reply
        recorded = reply.replayed_usage or reply.usage
        return msgspec.structs.replace(
            reply, usage=Usage(0, 0, 0, 0.0), lost_usage=None, replayed_usage=recorded
        )
