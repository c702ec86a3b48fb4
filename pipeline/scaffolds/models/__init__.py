"""Models: whatever turns a prompt into text. This package knows nothing of the loop.

    with OpenAIModel(name="my-model", base_url="http://127.0.0.1:8000/v1").connect(root) as client:
        reply = client.call(Request(system="Be brief.", user="Name a moon of Mars."))

A `Model` is settings; its `Client` may be shared between threads. Give `call` a `Memo` and no
step that costs money is ever taken twice.
"""

from evostudy.pipeline.scaffolds.models._ensemble import AnyModel, Ensemble
from evostudy.pipeline.scaffolds.models._messages import (
    Memo,
    ModelUnavailable,
    OutOfReplies,
    Reply,
    Request,
    ToolCall,
    add_usage,
    forgetful,
)
from evostudy.pipeline.scaffolds.models._model import Client, Model
from evostudy.pipeline.scaffolds.models._mutator import Mutator
from evostudy.pipeline.scaffolds.models._openai import OpenAIModel, Prices
from evostudy.pipeline.scaffolds.models._recorded import (
    call_details,
    recorded_replies,
    tool_details,
)
from evostudy.pipeline.scaffolds.models._replay import Replay
from evostudy.pipeline.scaffolds.models._tools import Tool, function_tool

__all__ = [
    "AnyModel",
    "Client",
    "Ensemble",
    "Memo",
    "Model",
    "ModelUnavailable",
    "Mutator",
    "OpenAIModel",
    "OutOfReplies",
    "Prices",
    "Replay",
    "Reply",
    "Request",
    "Tool",
    "ToolCall",
    "add_usage",
    "call_details",
    "forgetful",
    "function_tool",
    "recorded_replies",
    "tool_details",
]
