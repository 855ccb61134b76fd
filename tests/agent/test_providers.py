"""One contract for both providers, against the simulator and the official SDKs' request types."""

import asyncio
import json
import random
from collections.abc import Iterator
from functools import cache
from types import MappingProxyType

import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from pydantic import TypeAdapter

from agent.providers import anthropic, files, none, openai, payload
from turngate.messages import (
    AssistantMessage,
    File,
    Reasoning,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)
from turngate.providers import ModelRequest, ProviderError
from turngate.testing.model import ModelSimulator, Reply
from turngate.tools import ToolSpec

BLOCKS = {"openai": openai.BLOCK, "anthropic": anthropic.BLOCK}
PARAMS = {"openai": CompletionCreateParamsStreaming, "anthropic": MessageCreateParamsStreaming}
SHELL = ToolSpec("shell", "Run a command", MappingProxyType({"type": "object", "properties": {}}))
HELLO = UserMessage("hello")

only_openai = pytest.mark.parametrize("name", ["openai"])
only_anthropic = pytest.mark.parametrize("name", ["anthropic"])


@pytest.fixture(params=BLOCKS)
def name(request):
    return request.param


@pytest.fixture
async def model():
    async with ModelSimulator() as simulator:
        yield simulator


@pytest.fixture
async def connect(name, model):
    providers = []

    def connect(**changes):
        block = BLOCKS[name]
        providers.append(block.create(block.settings(**model.settings(name) | changes)))
        return providers[-1]

    yield connect
    for provider in providers:
        await provider.close()


@pytest.fixture
def provider(connect):
    return connect()


async def ask(provider, messages=(HELLO,), *, on_delta=lambda *_: None, **changes):
    fields = {"model": "sim", "instructions": "Be brief.", "tools": [SHELL]} | changes
    return await provider.complete(ModelRequest(messages=messages, **fields), on_delta)


async def failure(provider, *arguments, **changes):
    with pytest.raises(ProviderError) as caught:
        await ask(provider, *arguments, **changes)
    return caught.value


@cache
def adapter(name):
    return TypeAdapter(PARAMS[name])


def drained(value):
    if isinstance(value, dict):
        return {key: drained(item) for key, item in value.items()}
    return [drained(item) for item in value] if isinstance(value, list | Iterator) else value


def assert_fits_the_sdk(name, body):
    # Lists are validated only as they are read, and unknown keys are dropped.
    assert drained(adapter(name).validate_python(body)) == body


async def test_text_and_reasoning_are_streamed_and_returned_whole(provider, model):
    model.script(Reply("one two ", reasoning="hm", chunks=2))
    deltas = []
    reply = await ask(provider, on_delta=lambda *delta: deltas.append(delta))
    assert deltas == [("reasoning", "h"), ("reasoning", "m"), ("text", "one "), ("text", "two ")]
    assert reply.message.text == "one two "
    assert [thought.text for thought in reply.message.reasoning] == ["hm"]


async def test_text_is_passed_on_before_the_reply_ends(provider, model):
    gate = asyncio.Event()
    model.script(Reply("ab", chunks=2, gate=gate, gate_after=1))
    reply = await ask(provider, on_delta=lambda *_: gate.set())
    assert reply.message.text == "ab"


async def test_a_reply_that_arrives_whole_returns_in_the_turn_of_its_first_delta(provider):
    turns = []
    await ask(provider, on_delta=lambda *_: asyncio.get_running_loop().call_soon(turns.append, 1))
    assert not turns


async def test_parallel_calls_keep_their_order_and_arguments(provider, model):
    model.script(Reply(calls=[("shell", {"command": "ls"}), ("a", ""), ("b", '{"x":')], chunks=3))
    calls = (await ask(provider)).message.calls
    assert [(call.name, call.arguments) for call in calls] == [
        ("shell", '{"command": "ls"}'),
        ("a", "{}"),
        ("b", '{"x":'),
    ]
    assert len({call.id for call in calls}) == 3


@pytest.mark.parametrize("stop", ["done", "length", "refusal"])
async def test_the_stop_reason_and_usage_are_reported(provider, model, stop):
    model.script(Reply("so", stop=stop, usage=Usage(100, 7, 60)))
    reply = await ask(provider)
    assert (reply.message.stop, reply.usage) == (stop, Usage(100, 7, 60))


async def test_the_request_carries_the_whole_history(name, provider, model):
    history = [
        HELLO,
        UserMessage("again"),
        AssistantMessage("Looking.", (ToolCall("c1", "shell", "{}"), ToolCall("c2", "x", "[]"))),
        ToolResult("c1", "output", "a.txt"),
        ToolResult("c2", "denied", " "),
        UserMessage("and?"),
    ]
    await ask(provider, history, max_output_tokens=50)
    [request] = model.requests
    assert (request.model, request.system, request.tools) == ("sim", "Be brief.", ["shell"])
    assert request.messages == [
        ("user", "hello"),
        ("user", "again"),
        ("assistant", "Looking."),
        ("tool", "a.txt"),
        ("tool", "(denied)"),
        ("user", "and?"),
    ]
    assert request.body["max_tokens" if name == "anthropic" else "max_completion_tokens"] == 50
    assert_fits_the_sdk(name, request.body)


async def test_what_is_not_set_is_not_sent(name, provider, model):
    await ask(provider, instructions=" ", tools=[])
    body = model.requests[0].body
    extra = "max_tokens" if name == "anthropic" else "stream_options"
    assert body.keys() == {"model", "messages", "stream", extra}
    assert len(body["messages"]) == 1


texts = st.sampled_from(["", " \n", "\u2003", "text", "😀\0"])
arguments = st.sampled_from(
    ["", "{", "[1]", "null", '{"a": 1}', '{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud800"}']
) | st.sampled_from([150, 5000]).map(lambda depth: '{"a":' * depth + "1" + "}" * depth)
names = st.sampled_from(["shell", "", "multi.tool use", "x" * 200])
statuses = st.sampled_from(["output", "error", "denied", "expired", "cancelled", "unknown"])
thoughts = st.sampled_from([Reasoning("a", "seal", "other"), Reasoning("cut", "", "anthropic")])


@st.composite
def histories(draw):
    history = []
    for turn in range(draw(st.integers(0, 5))):
        if draw(st.booleans()):
            history.append(UserMessage(draw(texts)))
            continue
        ids = [f"c{turn}_{index}" for index in range(draw(st.integers(0, 2)))]
        calls = tuple(ToolCall(call_id, draw(names), draw(arguments)) for call_id in ids)
        history.append(AssistantMessage(draw(texts), calls, tuple(draw(st.lists(thoughts)))))
        history += [ToolResult(call_id, draw(statuses), draw(texts)) for call_id in ids]
    return history


@settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(history=histories())
async def test_any_well_paired_history_is_accepted(name, history):
    async with ModelSimulator() as model:
        provider = BLOCKS[name].create(BLOCKS[name].settings(**model.settings(name)))
        try:
            await ask(provider, history)
        finally:
            await provider.close()
    assert not model.violations
    assert_fits_the_sdk(name, model.requests[0].body)


@pytest.mark.parametrize(
    ("status", "message", "kind", "advice"),
    [
        (400, "bad field", "request", "bad field"),
        (400, "prompt is too long: 250000 tokens > 200000 maximum", "request", "`/new`"),
        (400, "This model's maximum context length is 8192 tokens", "request", "`/new`"),
        (400, "the request exceeds the available context size", "request", "`/new`"),
        (400, "Your credit balance is too low", "setup", "billing"),
        (400, "Function tools with reasoning_effort are not supported", "setup", '"none"'),
        (401, "", "setup", "_API_KEY`"),
        (402, "", "setup", "billing"),
        (403, "", "setup", "may use this model"),
        (404, "", "setup", "`model`"),
        (408, "", "transient", "timed out"),
        (409, "", "transient", "busy"),
        (413, "", "request", "`/new`"),
        (422, "", "request", "refused"),
        (429, "", "transient", "rate limit"),
        (429, "insufficient_quota", "setup", "billing"),
        (500, "", "transient", "500"),
        (529, "", "transient", "overloaded"),
    ],
)
async def test_an_error_has_a_kind_and_advice(provider, model, status, message, kind, advice):
    model.script(Reply(status=status, message=message, retry_after=3))
    error = await failure(provider)
    assert (error.kind, error.retry_after, len(model.requests)) == (kind, 3, 1)
    assert advice in str(error)


async def test_the_servers_words_are_short_inert_and_free_of_the_key(provider, model):
    model.script(Reply(status=400, message=f"`{model.api_key}`\n\n# {{x}} \ud800" + "x" * 5000))
    message = str(await failure(provider))
    assert model.api_key not in message
    assert len(message.encode()) < 500
    assert message.count("`") == 2


async def test_a_reply_that_is_cut_off_is_transient(provider, model):
    model.script(Reply("half of this", cut=True))
    assert (await failure(provider)).kind == "transient"
    assert (await ask(provider)).message.text == "echo: hello"


@pytest.mark.parametrize("sent", [0, 1])
async def test_a_stalled_reply_is_transient(connect, model, sent):
    model.script(Reply("ab", chunks=2, gate=asyncio.Event(), gate_after=sent))
    error = await failure(connect(stall_timeout=0.02))
    assert error.kind == "transient"
    assert "said nothing" in str(error)


async def test_a_server_that_is_down_is_transient(provider, model):
    await model.stop()
    error = await failure(provider)
    assert error.kind == "transient"
    assert "`base_url`" in str(error)


async def test_https_to_a_plain_server_names_the_setting(name, connect, model):
    error = await failure(connect(base_url=model.url.replace("http", "https")))
    assert error.kind == "setup"
    assert "`base_url`" in str(error)


async def test_no_request_waits_for_anothers_connection(provider, model):
    gate = asyncio.Event()
    model.respond = lambda _: Reply("hi", gate=gate)
    replies = asyncio.gather(*(ask(provider) for _ in range(120)))
    await model.until(lambda: len(model.requests) == 120)
    gate.set()
    await replies


async def test_a_trailing_slash_and_a_pasted_newline_are_tolerated(name, connect, model):
    url = model.settings(name)["base_url"]
    await ask(connect(base_url=url + "/", api_key=model.api_key + "\n"))


async def test_the_official_server_needs_a_key(name, model, monkeypatch):
    monkeypatch.setenv("https_proxy", model.url)  # were the check to fail, nothing would leave
    monkeypatch.setenv("no_proxy", "")
    error = await failure(BLOCKS[name].create(BLOCKS[name].settings()))
    assert error.kind == "setup"
    assert f"no API key. Set `{name.upper()}_API_KEY`" in str(error)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("base_url", "127.0.0.1:8000"),
        ("base_url", "ftp://user:hunter2@127.0.0.1"),
        ("base_url", "http://"),
        ("base_url", "http://127.0.0.1:hunter2"),
        ("api_key", "hunter2\nx"),
        ("stall_timeout", 0),
        ("stall_timeout", float("nan")),
    ],
)
def test_a_bad_setting_is_named_but_not_repeated(name, field, value):
    with pytest.raises(ValueError, match=field) as caught:
        BLOCKS[name].settings(**{field: value})
    assert "hunter2" not in str(caught.value)


def test_a_provider_is_made_without_a_loop_and_its_settings_hide_the_key(name):
    configured = BLOCKS[name].settings(api_key="hunter2")
    assert BLOCKS[name].create(configured).default_model
    assert "hunter2" not in repr(configured)


async def test_no_provider_says_how_to_connect_one():
    error = await failure(none.BLOCK.create(none.BLOCK.settings()))
    assert error.kind == "setup"
    assert "`ANTHROPIC_API_KEY`" in str(error)
    assert "`/run ls`" in str(error)


async def reasoned_history(provider, model):
    model.script(Reply(reasoning="pondering", calls=[("shell", {})]))
    message = (await ask(provider)).message
    return [HELLO, message, ToolResult(message.calls[0].id, "error", "no")]


async def test_reasoning_goes_back_to_where_it_came_from(provider, model):
    await ask(provider, await reasoned_history(provider, model))
    assert "pondering" in json.dumps(model.requests[-1].body)
    assert not model.violations


async def test_reasoning_goes_to_no_other_provider(name, provider, model):
    [other_name] = BLOCKS.keys() - {name}
    other = BLOCKS[other_name].create(BLOCKS[other_name].settings(**model.settings(other_name)))
    history = await reasoned_history(other, model)
    await other.close()
    await ask(provider, history)
    assert "pondering" not in json.dumps(model.requests[-1].body)


@only_openai
async def test_reasoning_effort_is_sent_when_set(name, connect, model):
    await ask(connect(reasoning_effort="none"))
    assert model.requests[0].body["reasoning_effort"] == "none"
    assert_fits_the_sdk(name, model.requests[0].body)


@only_anthropic
async def test_failures_are_flagged_and_both_ends_are_cached(name, provider, model):
    await ask(provider, await reasoned_history(provider, model))
    body = model.requests[-1].body
    last = body["messages"][-1]["content"][-1]
    assert last["is_error"]
    assert last["cache_control"] == body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert body["max_tokens"] == 8192
    assert_fits_the_sdk(name, body)


@only_anthropic
async def test_thinking_whose_signature_no_longer_holds_is_left_out(provider, model):
    stale = AssistantMessage("Hi.", reasoning=(Reasoning("pondering", "stale", "anthropic"),))
    await ask(provider, [HELLO, stale, HELLO])
    assert len(model.violations) == 1
    assert model.requests[0].messages[1] == ("assistant", "Hi.")


BLOBS = {word: word.encode() for word in ("good", "bad", "later")}
NOT_SHOWN = "could not be shown"


def picture(digest):
    return UserMessage("look", (File(f"{digest}.png", "image/png", digest),))


async def show(provider, *digests, **changes):
    return await ask(provider, [picture(digest) for digest in digests], blobs=BLOBS, **changes)


def seen(requests):
    return [[data.decode() for _, data in request.files] for request in requests]


def refusing_the_bad(**error):
    return lambda request: Reply(**error) if "bad" in seen([request])[0] else Reply("fine")


@pytest.mark.parametrize("media_type", [*sorted(files.IMAGE_TYPES), files.PDF])
async def test_images_and_pdfs_reach_the_model(name, provider, model, media_type):
    message = UserMessage("look", (File("é", media_type, "good"), File("b", media_type, "later")))
    await ask(provider, [message], blobs=BLOBS)
    [request] = model.requests
    assert request.files == [(media_type, b"good"), (media_type, b"later")]
    assert request.messages == [("user", "look")]
    assert_fits_the_sdk(name, request.body)


@pytest.mark.parametrize("size", [1, payload.PIECE_BYTES, 20 * 2**20])
async def test_a_file_of_any_size_arrives_whole(provider, model, size):
    data = random.Random(0).randbytes(size)
    await ask(provider, [picture("a"), picture("b")], blobs={"a": data, "b": b"b"})
    assert model.requests[0].files == [("image/png", data), ("image/png", b"b")]


async def test_other_tasks_run_between_the_pieces_of_a_file():
    pieces, _ = payload.encode({"data": payload.Base64(bytes(3 * payload.PIECE_BYTES))})
    turns = []
    async for _ in pieces:
        asyncio.get_running_loop().call_soon(turns.append, 1)
    assert len(turns) > 3


async def test_a_file_with_no_blob_or_of_another_type_is_left_out(provider, model):
    message = UserMessage("look", (File("a", "image/png", "gone"), File("b", "image/bmp", "good")))
    await ask(provider, [message], blobs=BLOBS)
    assert (model.requests[0].messages, model.requests[0].files) == ([("user", "look")], [])


async def test_a_text_only_model_is_told_of_a_file_and_offered_it_only_once(provider, model):
    model.takes_files = False
    for _ in range(2):
        reply = await show(provider, "good")
        assert f"{NOT_SHOWN} good.png" in reply.message.text
    assert (len(model.declined), model.violations) == (1, [])
    model.takes_files = True
    await show(provider, "good", model="another")
    assert seen(model.requests) == [[], [], ["good"]]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Could not process image"),
        (413, ""),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported by this server"),
    ],
)
async def test_a_bad_image_costs_neither_earlier_nor_later_ones(provider, model, status, message):
    model.respond = refusing_the_bad(status=status, message=message)
    await show(provider, "good", "bad")
    assert seen(model.requests)[-1] == ["good"]
    model.requests.clear()
    await show(provider, "good", "bad", "later")
    assert seen(model.requests) == [["good", "later"]]
    assert [NOT_SHOWN in text for _, text in model.requests[0].messages] == [False, True, False]


async def test_a_new_image_gets_past_a_bad_one_from_before_a_restart(provider, model):
    model.respond = refusing_the_bad(status=400)
    await show(provider, "bad", "later")
    assert seen(model.requests) == [["bad", "later"], ["later"]]


async def test_a_server_that_keeps_crashing_on_a_file_is_asked_without_it(provider, model):
    model.respond = refusing_the_bad(status=500)
    for _ in range(files.SUSPECT_CRASHES - 1):
        assert (await failure(provider, [picture("bad")], blobs=BLOBS)).kind == "transient"
    assert (await show(provider, "bad")).message.text == "fine"


@pytest.mark.parametrize("statuses", [[429], [401], [500], [400, 400], [400, 529]])
async def test_a_failure_with_another_cause_is_not_held_against_a_file(provider, model, statuses):
    for _ in range(files.SUSPECT_CRASHES):
        model.script(*(Reply(status=status) for status in statuses))
        await failure(provider, [picture("good")], blobs=BLOBS)
        await show(provider, "good")
        assert seen(model.requests)[-1] == ["good"]


async def test_only_so_many_refusals_are_remembered(provider, model, monkeypatch):
    monkeypatch.setattr(files, "MAX_REMEMBERED", 1)
    model.takes_files = False
    for digest in ("good", "later", "later", "good"):
        await show(provider, digest)
    assert seen(model.declined) == [["good"], ["later"], ["good"]]
