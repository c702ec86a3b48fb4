"""A scaffold arm on a scripted model that charges for every call."""

import hashlib
import json
from collections import Counter

from benchmarks.model_server import ModelServer
from evostudy.pipeline.storage import open_store

DOLLARS_PER_CALL = 0.15
TASK = {
    "task/initial_program.py": "score = 0\n",
    "task/evaluator.py": """
        def evaluate(path):
            variables = {}
            exec(open(path).read(), variables)
            return {"combined_score": variables["score"]}

        def test(path):
            return {"combined_score": evaluate(path)["combined_score"] - 1}
    """,
}
PROGRAM = {"kind": "program", "path": "task"}


def reply(body):
    """Always an improvement, and the same for the same request."""
    text = json.dumps(body, sort_keys=True)
    return f"```python\nscore = {int(hashlib.sha256(text.encode()).hexdigest()[:8], 16)}\n```"


def server(script=reply):
    return ModelServer(script)


def paid_study(model_server, calls=3, **budget):
    model = {
        "kind": "openai",
        "name": "scripted",
        "base_url": model_server.base_url,
        "api_key_env": "OPENAI_API_KEY",
        "send_seed": True,
        "max_tokens": 50,
        "prices": {"input": 1000, "output": 1000},
    }
    return {
        "files": TASK,
        "problems": {"task": PROGRAM},
        "arms": {"evolve": {"method": "topk", "model": model}},
        "budget": {"model_calls": calls, **budget},
    }


def repeats(model_server):
    """How many requests were sent more than once."""
    sent = Counter(json.dumps(request.body, sort_keys=True) for request in model_server.requests)
    return sent.total() - len(sent)


def synced_replies(storage):
    """How many model calls the store knows of."""
    store = open_store(**storage)
    journals = [
        f"runs/{path}"
        for path in store.list("runs")
        if path.endswith("/evolutionary_trajectory.jsonl")
    ]
    return sum(
        text.count(b'"event_type":"model_call"') for text in store.read_many(journals).values()
    )
