"""The official SDKs read what the simulator writes, and it refuses what the real APIs do."""

import asyncio
import json

import aiohttp
import anthropic
import openai
import pytest
from anthropic.types import RawMessageStreamEvent
from openai.types.chat import ChatCompletionChunk
from pydantic import TypeAdapter

from turngate.messages import Usage
from turngate.testing.model import ModelSimulator, Reply

USER = {"role": "user", "content": "hello"}
PATHS = {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}
CALLS = [("shell", {"command": "ls"}), ("read", {"path": "a"})]
FULL = Reply("Looking.", reasoning="hm", calls=CALLS, chunks=3, usage=Usage(100, 7, 60))


@pytest.fixture
async def model():
    async with ModelSimulator() as simulator:
        yield simulator


@pytest.fixture(params=PATHS)
def name(request):
    return request.param


@pytest.fixture
async def post(name, model):
    async def post(headers=None, **changes):
        usual = {"Authorization": f"Bearer {model.api_key}", "anthropic-version": "2023-06-01"}
        body = {"model": "sim", "messages": [USER], "stream": True}
        body |= {"max_tokens": 9} if name == "anthropic" else {}
        body = {key: value for key, value in (body | changes).items() if value is not None}
        return await session.post(PATHS[name], json=body, headers=headers or usual)

    async with aiohttp.ClientSession(model.url) as session:
        yield post


def call(name, *ids):
    if name == "anthropic":
        blocks = [{"type": "tool_use", "id": i, "name": "a", "input": {}} for i in ids]
        return {"role": "assistant", "content": blocks}
    function = {"name": "a", "arguments": "{}"}
    calls = [{"id": i, "type": "function", "function": function} for i in ids]
    return {"role": "assistant", "tool_calls": calls}


def result(name, call_id):
    if name == "anthropic":
        block = {"type": "tool_result", "tool_use_id": call_id, "content": "done"}
        return {"role": "user", "content": [block]}
    return {"role": "tool", "tool_call_id": call_id, "content": "done"}


def image(name, media_type="image/png", data="cG5n"):
    part = {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}
    if name == "anthropic":
        source = {"type": "base64", "media_type": media_type, "data": data}
        part = {"type": "image", "source": source}
    return {"role": "user", "content": [part]}


async def test_openais_sdk_reads_a_reply(model):
    model.script(FULL)
    options = {"model": "sim", "messages": [USER], "stream_options": {"include_usage": True}}
    async with (
        openai.AsyncOpenAI(**model.settings("openai")) as client,
        client.chat.completions.stream(**options) as stream,
    ):
        completion = await stream.get_final_completion()
    [choice] = completion.choices
    functions = [each.function for each in choice.message.tool_calls]
    assert (choice.message.content, choice.finish_reason) == ("Looking.", "tool_calls")
    assert [(each.name, json.loads(each.arguments)) for each in functions] == CALLS
    assert completion.usage.prompt_tokens_details.cached_tokens == 60


async def test_anthropics_sdk_reads_a_reply(model):
    model.script(FULL)
    async with (
        anthropic.AsyncAnthropic(**model.settings("anthropic")) as client,
        client.messages.stream(model="sim", max_tokens=9, messages=[USER]) as stream,
    ):
        message = await stream.get_final_message()
    thinking, text, *calls = message.content
    assert (thinking.thinking, text.text, message.stop_reason) == ("hm", "Looking.", "tool_use")
    assert [(each.name, each.input) for each in calls] == CALLS
    assert (message.usage.input_tokens, message.usage.output_tokens) == (40, 7)


@pytest.mark.parametrize("reply", [FULL, Reply(stop="length"), Reply("No.", stop="refusal")])
async def test_every_event_fits_the_sdks_types(name, model, post, reply):
    model.script(reply)
    options = {"include_usage": True} if name == "openai" else None
    lines = (await (await post(stream_options=options)).text()).splitlines()
    events = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    adapter = TypeAdapter(ChatCompletionChunk if name == "openai" else RawMessageStreamEvent)
    assert [adapter.validate_python(e, strict=True) for e in events if e != {"type": "ping"}]


async def test_scripted_replies_come_first_and_then_an_echo(name, model, post):
    model.script(Reply(status=429, message="slow down", retry_after=2), Reply("scripted"))
    limited = await post()
    assert (limited.status, limited.headers["Retry-After"]) == (429, "2")
    assert (await limited.json())["error"]["message"] == "slow down"
    assert "scripted" in await (await post()).text()
    history = [USER, call(name, "c"), result(name, "c")]
    assert "echo: done" in await (await post(messages=history)).text()
    assert model.requests[-1].messages == [("user", "hello"), ("assistant", ""), ("tool", "done")]
    assert not model.violations


async def test_a_gate_holds_back_the_later_chunks(model, post):
    gate = asyncio.Event()
    model.script(Reply("AAABBB", chunks=2, gate=gate, gate_after=1))
    response = await post()
    await response.content.readuntil(b"AAA")
    assert b"BBB" not in response.content.read_nowait()
    gate.set()
    assert b"BBB" in await response.content.read()


async def test_a_cut_drops_the_connection(model, post):
    model.script(Reply("AAABBB", cut=True))
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await post()).read()


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (lambda n: [], "empty"),
        (lambda n: [{"role": "user", "content": " "}], "empty"),
        (lambda n: [USER, {"role": "assistant", "content": ""}, USER], "empty"),
        (lambda n: [USER, call(n, "c"), USER], "without a result"),
        (lambda n: [USER, call(n, "c"), USER, result(n, "c")], "without a result"),
        (lambda n: [USER, call(n, "c", "d"), result(n, "c")], "without a result"),
        (lambda n: [USER, result(n, "c")], "no open call"),
        (lambda n: [USER, call(n, "c"), result(n, "c"), result(n, "c")], "no open call"),
        (lambda n: [USER, *[call(n, "c"), result(n, "c")] * 2], "duplicate"),
        (lambda n: [USER, call(n, "c:1"), result(n, "c:1")], "does not match"),
        (lambda n: [USER | {"mood": "glad"}], "unknown fields"),
        (lambda n: ["hello"], "malformed"),
        (lambda n: [image(n, "application/pdf")], "media type"),
        (lambda n: [image(n, data="")], "empty"),
        (lambda n: [image(n, data="cA==cA==")], "malformed"),
    ],
)
async def test_a_bad_history_is_refused(name, model, post, history, reason):
    assert (await post(messages=history(name))).status == 400
    assert reason in model.violations[0]
    assert not model.requests


async def test_a_text_only_model_refuses_files_at_no_cost(name, model, post):
    model.takes_files = False
    model.script(Reply("scripted"))
    assert (await post(messages=[image(name)])).status == 400
    assert [request.files for request in model.declined] == [[("image/png", b"png")]]
    assert not model.violations
    assert not model.requests
    assert "scripted" in await (await post()).text()


async def test_a_wrong_key_is_refused(model, post):
    assert (await post({"Authorization": "Bearer wrong"})).status == 401
    assert model.violations


@pytest.mark.parametrize("name", ["openai"])
async def test_openai_refuses_an_empty_list_of_tools(post):
    assert (await post(tools=[])).status == 400


@pytest.mark.parametrize("name", ["anthropic"])
async def test_anthropic_needs_a_version_a_limit_and_the_user_to_speak_last(model, post):
    await post({"x-api-key": model.api_key})
    await post(max_tokens=None)
    await post(messages=[USER, {"role": "assistant", "content": "Well"}])
    for reason, violation in zip(["version", "max_tokens", "end"], model.violations, strict=True):
        assert reason in violation
