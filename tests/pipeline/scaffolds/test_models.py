"""The model layer on its own."""

import json
import threading
import time
from email.utils import format_datetime, formatdate

import httpx2
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.model_server import Response, completion, failure
from evostudy.pipeline.etif import Usage
from evostudy.pipeline.scaffolds.models import (
    AnyModel,
    ModelUnavailable,
    Request,
    forgetful,
    function_tool,
)
from evostudy.pipeline.scaffolds.models._completion import read_completion
from evostudy.pipeline.scaffolds.models._conversation import Conversation, Turn
from evostudy.pipeline.scaffolds.models._retrying import retry_after
from evostudy.pipeline.settings import Refusal, deciding_fields, parse_settings
from tests.pipeline.scaffolds.toy import in_turn, program, tool_use
from tests.studies import wait_until

KEY = "sk-very-secret-0123456789"


def call(settings, **request):
    with parse_settings(settings, AnyModel, "model").connect(None) as client:
        return client.call(Request(system="s", user="u", **request))


def test_usage_is_priced_with_cached_and_hidden_reasoning_tokens(serve):
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 100,
        "total_tokens": 1300,
        "prompt_tokens_details": {"cached_tokens": 400},
    }
    prices = {"input": 2, "cached_input": 0.5, "output": 10}
    reply = call(serve(lambda _: completion("hi", usage=usage), prices=prices).model)
    assert reply.usage == Usage(1000, 300, 1300, (600 * 2 + 400 * 0.5 + 300 * 10) / 1e6)


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        (None, Usage()),
        ({"prompt_tokens": 3, "completion_tokens": 4}, Usage(3, 4, 7, None)),
        ({"prompt_tokens": 3, "completion_tokens": 4, "cost": 0.25}, Usage(3, 4, 7, 0.25)),
    ],
)
def test_what_is_unknown_is_null(serve, reported, expected):
    assert call(serve(lambda _: completion("hi", usage=reported)).model).usage == expected


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, {"temperature": 0.5, "max_tokens": 99}),
        ({"name": "openai/o3-mini"}, {"max_completion_tokens": 99}),
        ({"reasoning_effort": "low"}, {"max_completion_tokens": 99, "reasoning_effort": "low"}),
        (
            {"name": "gpt-5", "reasoning": False, "extra_body": {"top_k": 4}},
            {"temperature": 0.5, "max_tokens": 99, "top_k": 4},
        ),
    ],
)
def test_reasoning_models_get_their_own_parameters(serve, settings, sent):
    server = serve(lambda _: "hi", temperature=0.5, max_tokens=99, **settings)
    call(server.model)
    body = server.requests[0].body
    assert {key: body[key] for key in body.keys() - {"model", "messages"}} == sent


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (completion({"content": None}), ""),
        (completion(), ""),
        (completion({"content": [{"type": "text", "text": "hi"}]}), "hi"),
    ],
)
def test_odd_replies_are_read_and_charged(serve, response, text):
    reply = call(serve(lambda _: response).model)
    assert (reply.texts, reply.usage.total_tokens) == ([text], 150)


@pytest.mark.parametrize("header", ["Retry_After", "retry_after_ms"])
def test_retry_after_is_obeyed(serve, header):
    server = serve(in_turn(failure(429, **{header: "600" if "ms" in header else "0.6"}), "hi"))
    assert call(server.model).text == "hi"
    assert server.requests[1].at - server.requests[0].at >= 0.6


@pytest.mark.parametrize(
    "wait", ["3600", formatdate(time.time() + 7200, usegmt=True)], ids=["seconds", "date"]
)
def test_a_wait_beyond_our_patience_stops_at_once(serve, wait):
    server = serve(lambda _: failure(429, Retry_After=wait))
    with pytest.raises(ModelUnavailable, match="request to wait"):
        call(server.model)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [failure(503), Response("<html>gateway</html>")])
def test_a_passing_fault_is_outlasted(serve, fault):
    assert call(serve(in_turn(fault, "hi")).model).text == "hi"


@pytest.mark.parametrize(
    "response",
    [
        failure(401),
        failure(404),
        Response({"error": {"code": "insufficient_quota"}}, 429),
        failure(500, x_should_retry="false"),
    ],
)
def test_a_lasting_fault_is_not_retried(serve, response):
    server = serve(lambda _: response)
    with pytest.raises(ModelUnavailable, match=f"HTTP {response.status}"):
        call(server.model)
    assert len(server.requests) == 1


def test_a_key_goes_only_where_the_study_sends_it(serve, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, KEY)
    server = serve(lambda _: "hi")
    call(server.model)
    call(server.model | {"api_key_env": "OPENAI_API_KEY"})
    assert [KEY in str(request.headers) for request in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}"),
        ("OPENAI_CUSTOM_HEADERS", f"X-Team: a\nX-Gateway-Key: {KEY}"),
        ("OPENAI_ORG_ID", KEY),
        ("OPENAI_PROJECT_ID", KEY),
    ],
)
def test_the_sdks_own_variables_reach_only_the_default_server(serve, monkeypatch, variable, value):
    server = serve(lambda _: "hi")
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    monkeypatch.setenv("OWN_KEY", "own")
    call(server.model | {"api_key_env": "OWN_KEY"})
    call(server.model | {"base_url": None})
    assert [KEY in str(request.headers) for request in server.requests] == [False, True]
    assert server.requests[0].headers["authorization"] == "Bearer own"


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(serve, monkeypatch):
    server, proxy = serve(lambda _: "direct"), serve(lambda _: "proxied")
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("http_proxy", proxy.base_url.removesuffix("/v1"))
    assert (call(server.model).text, proxy.requests) == ("direct", [])


def test_a_redirect_to_another_server_carries_no_key(serve, monkeypatch):
    monkeypatch.setenv("OWN_KEY", KEY)
    other = serve(lambda _: "hi")
    server = serve(lambda _: failure(307, location=f"{other.base_url}/chat/completions"))
    call(server.model | {"api_key_env": "OWN_KEY"})
    assert KEY not in str(other.requests[0].headers)


def test_half_an_emoji_does_not_lose_a_paid_reply(serve):
    server = serve(lambda _: completion("\N{ROCKET} cut at \ud83d"), retry_seconds=0)
    assert call(server.model).text == "\N{ROCKET} cut at ?"


def test_a_key_among_the_extra_fields_is_sent_but_not_recorded(serve, run, tmp_path):
    server = serve(lambda _: "hi", extra_body={"api_key": KEY})
    run("topk", 2, model=server.model, patience=1)
    assert server.requests[0].body["api_key"] == KEY
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert [file.name for file in files if KEY.encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    "fields",
    [
        {"api_key_env": KEY},
        {"api_key": KEY},
        {"api_key_env": "gsk_very_secret"},
        {"base_url": f"http://user:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
    ],
)
def test_a_key_in_the_settings_is_refused_without_repeating_it(fields):
    with pytest.raises(Refusal) as refusal:
        parse_settings({"kind": "openai", "name": "m", **fields}, AnyModel, "model").check_ready()
    assert "secret" not in str(refusal.value)


def test_patience_and_the_keys_variable_do_not_change_a_cells_identity():
    fields = {"kind": "openai", "name": "m", "api_key_env": "K", "retry_seconds": 1}
    assert deciding_fields(parse_settings(fields, AnyModel, "")) == {"kind": "openai", "name": "m"}


@pytest.mark.parametrize(
    ("script", "requests"),
    [
        (lambda body: completion(*["hi"] * body["n"]), 1),
        (lambda body: "hi", 3),
        (lambda body: failure(400) if "n" in body else "hi", 5),
    ],
    ids=["honours n", "ignores n", "refuses n"],
)
def test_several_responses_come_from_any_server(serve, script, requests):
    server = serve(script)
    assert call(server.model, responses=3).texts == ["hi"] * 3
    assert len(server.requests) == requests


def halve(number: float, times: int = 1):
    """Halve a number."""
    return number / 2**times


def test_every_attempt_at_a_tool_is_answered_and_counted(serve):
    first = tool_use(("halve", {"number": 8}), ("halve", {"number": "x"}), ("halve", "{broken"))
    server = serve(in_turn(first, tool_use(("other", {})), "done"))
    reply = call(server.model, tools=[function_tool(halve)], max_tool_rounds=2)
    assert [(c.round, c.result) for c in reply.tool_calls] == [
        (1, 4),
        (1, None),
        (1, None),
        (2, None),
    ]
    tooling = reply.tooling
    assert (tooling.llm_round_count, tooling.round_count, tooling.failed_call_count) == (3, 2, 3)
    assert (reply.text, reply.usage.total_tokens) == ("done", 450)
    last = server.requests[-1].body
    assert last["tool_choice"] == "none"
    assert last["tools"][0]["function"]["parameters"]["required"] == ["number"]
    assert [m["content"][:6] for m in last["messages"] if m["role"] == "tool"] == [
        "4.0",
        *["Error:"] * 3,
    ]


def test_a_model_that_never_stops_calling_tools_is_stopped(serve):
    server = serve(lambda _: tool_use(("halve", {"number": 8})))
    assert call(server.model, tools=[function_tool(halve)], max_tool_rounds=2).texts == [""]
    assert len(server.requests) == 3


PRICED = {"prices": {"input": 0, "output": 1000}, "max_tokens": 500}
"""An answered request costs $0.05, and one that is lost counts as $0.50."""


def dropping(times):
    """A script that reads so many requests and hangs up on them."""
    left = iter(range(times))

    def script(body):
        if next(left, None) is not None:
            raise ConnectionAbortedError
        return program(1)

    return script


def test_a_request_that_times_out_is_charged_and_not_sent_again(serve):
    released = threading.Event()
    server = serve(lambda _: released.wait(60) and "late", timeout_seconds=0.3, **PRICED)
    with parse_settings(server.model, AnyModel, "").connect(None) as client:
        request = Request(system="s", user="u")
        reply = client.call(request)
        assert client.charge(request, reply).cost_usd == 0.5
    wait_until(lambda: server.requests)
    released.set()
    assert (len(server.requests), reply.texts) == (1, [])
    assert "raise timeout_seconds" in reply.error.message


def test_timeouts_use_up_a_dollar_budget(serve, run):
    server = serve(lambda _: failure(504), **PRICED)
    run("topk", {"dollars": 1.2}, model=server.model)
    assert len(server.requests) == 2


def test_timeouts_in_a_row_interrupt_a_run(serve, run):
    server = serve(lambda _: failure(504))
    assert (run("topk", 50, model=server.model).outcome.status, len(server.requests)) == (
        "interrupted",
        5,
    )


def test_a_dropped_request_is_sent_again_once_and_charged_across_a_resume(serve, run):
    server = serve(dropping(2), **PRICED)
    first = run("topk", {"dollars": 2}, model=server.model)
    assert (first.outcome.status, len(server.requests)) == ("interrupted", 2)
    resumed = run("topk", {"dollars": 2}, model=server.model, previous=first.folder)
    (event,) = resumed.events("model_call")
    assert (event.status, event.details["lost_usage"]["cost_usd"]) == ("completed", 1)
    assert (resumed.outcome.termination_reason, resumed.outcome.usage.dollars) == ("dollars", 0.05)


def test_resuming_does_not_pay_for_ever_for_a_request_that_is_always_dropped(serve, run):
    server = serve(dropping(99), **PRICED)
    first = run("topk", {"dollars": 2}, model=server.model)
    resumed = run("topk", {"dollars": 2}, model=server.model, previous=first.folder)
    (event,) = resumed.events("model_call")
    assert (event.status, event.details["lost_usage"]["cost_usd"]) == ("failed", 1.5)
    assert len(server.requests) == 3


def test_a_request_that_never_left_is_not_charged(serve, monkeypatch):
    server, faults = serve(lambda _: "hi", **PRICED), [httpx2.ConnectTimeout("no route")]
    honest = httpx2.HTTPTransport.handle_request

    def handle(transport, request):
        if faults:
            raise faults.pop()
        return honest(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle)
    reply = call(server.model)
    assert (reply.text, reply.lost_usage, faults) == ("hi", None, [])


@pytest.mark.parametrize(("prices", "each"), [({}, 2.5), ({"cache_write": 4}, 4)])
def test_writing_to_the_prompt_cache_costs_more(serve, prices, each):
    details = {"cache_write_tokens": 600}
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": details}
    server = serve(
        lambda _: completion("hi", usage=usage), prices={"input": 2, "output": 9, **prices}
    )
    assert call(server.model).usage.cost_usd == (400 * 2 + 600 * each) / 1e6


def test_responses_that_are_requested_one_by_one_get_different_seeds(serve):
    server = serve(lambda body: failure(400) if "n" in body else str(body["seed"]), send_seed=True)
    assert len(set(call(server.model, responses=3).texts)) == 3


def test_a_tool_gets_a_name_that_openai_accepts():
    assert function_tool(halve, "größe" + "x" * 70).name == "gr__e" + "x" * 59


ODD = st.recursive(
    st.none() | st.integers(-1, 2) | st.floats(-1, 1) | st.text("a\ud83d", max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "function", "name", "arguments"]), inner)
    ),
    max_leaves=4,
)


@given(
    ODD,
    ODD,
    st.fixed_dictionaries(dict.fromkeys(["prompt_tokens", "completion_tokens", "cost"], ODD)),
)
def test_no_oddity_in_a_completion_gets_it_requested_again(content, tool_calls, usage):
    message = {"content": content, "tool_calls": tool_calls}
    choices, spent = read_completion(
        json.dumps({"choices": [{"message": message}], "usage": usage}), None
    )
    turn = msgspec.json.decode(msgspec.json.encode(Turn(choices, spent, 0)), type=Turn)
    request = Request(system="s", user="u", tools=[function_tool(halve)], max_tool_rounds=1)
    (text,) = Conversation(request, lambda _: turn, forgetful).hold("m", {}).texts
    assert isinstance(text, str)


@given(
    st.dictionaries(
        st.sampled_from(["retry-after", "retry-after-ms"]),
        st.text() | st.floats().map(str) | st.datetimes().map(format_datetime),
    )
)
def test_any_retry_after_gives_a_delay(headers):
    assert retry_after(headers) >= 0
