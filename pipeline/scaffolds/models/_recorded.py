"""Replies as the details of ETIF events, and back."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from evostudy.pipeline.etif import Artifact, Event
from evostudy.pipeline.scaffolds.models._messages import Reply, ToolCall


def call_details(reply: Reply) -> dict[str, Any]:
    """The reply's part of a `model_call` event. Several responses make a list."""
    details = {
        "model": reply.model,
        "response": reply.texts[0] if len(reply.texts) == 1 else reply.texts or None,
        "finish_reasons": reply.finish_reasons,
        "usage": reply.usage,
        "parameters": reply.parameters,
        "tooling": reply.tooling,
    }
    rare = {"replayed_usage": reply.replayed_usage, "lost_usage": reply.lost_usage}
    return details | {name: usage for name, usage in rare.items() if usage}


def tool_details(call: ToolCall, call_id: str, index: int) -> dict[str, Any]:
    """The details of a `tool/execute` event."""
    return {
        "model_call_id": call_id,
        "tool_call_id": call.tool_call_id,
        "call_index": index,
        "round": call.round,
        "tool_name": call.tool_name,
        "tool_type": "function",
        "arguments": call.arguments,
        "result": call.result,
    }


def recorded_replies(events: Iterable[Event], folder: Path) -> dict[str, Reply]:
    """Every reply in the trajectory of the run in `folder`, by call id."""
    replies: dict[str, Reply] = {}
    for event in events:
        details = event.details
        if event.event_type == "model_call" and event.status != "interrupted":
            response = details["response"]
            texts = [response] if isinstance(response, str) else response or []
            fields = {"texts": texts, "error": event.error, "seconds": event.duration_seconds}
            replies[details["call_id"]] = msgspec.convert(details | fields, Reply)
        elif event.event_type == "tool" and details["model_call_id"] in replies:
            result = _tool_result(details, folder)
            fields = {"result": result, "error": event.error, "seconds": event.duration_seconds}
            call = msgspec.convert(details | fields, ToolCall)
            replies[details["model_call_id"]].tool_calls.append(call)
    # A kill can fall between a call's event and those of its tools.
    return {
        call_id: reply
        for call_id, reply in replies.items()
        if reply.tooling is None or reply.tooling.call_count == len(reply.tool_calls)
    }


def _tool_result(details: dict[str, Any], folder: Path) -> Any:
    if details["result_artifact"] is None:
        return details["result"]
    file = folder / msgspec.convert(details["result_artifact"], Artifact).path
    # Someone else's recording must not pull this machine's files into a new run.
    if not file.resolve().is_relative_to(folder.resolve()) or not file.is_file():
        return None
    is_json = details["result_media_type"] == "application/json"
    return msgspec.json.decode(file.read_bytes()) if is_json else file.read_bytes().decode()
