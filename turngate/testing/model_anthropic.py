"""The server's side of Anthropic's messages."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from itertools import count, groupby

from turngate.messages import Usage
from turngate.testing.model_script import (
    DOCUMENT_TYPES,
    IMAGE_TYPES,
    Json,
    Pairing,
    Refused,
    Reply,
    Request,
    Stream,
    require,
    require_count,
    require_file,
    require_keys,
    require_text,
    require_tools,
)

MAX_CACHE_BREAKPOINTS = 4
FILE_BLOCKS = {"image": IMAGE_TYPES, "document": DOCUMENT_TYPES}
OPTIONS = {"system", "thinking", "tool_choice", "tools"}
STOP_REASONS = {"done": "end_turn", "length": "max_tokens", "refusal": "refusal"}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(headers: Mapping[str, str], body: Json, api_key: str) -> Request:
    key = headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
    require(key == api_key, "invalid x-api-key", 401)
    require("anthropic-version" in headers, "anthropic-version: header is required")
    require_keys(body, {"model", "messages", "max_tokens", "stream"}, OPTIONS)
    require_count(body["max_tokens"], "max_tokens")
    tools = require_tools([(tool["name"], tool["input_schema"]) for tool in body.get("tools", ())])
    system = _blocks(body.get("system", []))
    turns = [  # the API joins consecutive messages of one role
        (role, [block for message in messages for block in _content(message)])
        for role, messages in groupby(body["messages"], lambda message: message["role"])
    ]
    require(turns, "messages must not be empty")
    require(turns[0][0] == turns[-1][0] == "user", "messages must begin and end with the user's")
    blocks = [*system, *body.get("tools", ()), *(b for _, content in turns for b in content)]
    breakpoints = sum("cache_control" in block for block in blocks)
    require(breakpoints <= MAX_CACHE_BREAKPOINTS, "too many blocks with cache_control")
    pairing = Pairing()
    said: list[tuple[str, str]] = []
    for role, content in turns:
        require(role in ("user", "assistant"), f"unknown role {role}")
        said += (_read_user if role == "user" else _read_assistant)(content, pairing)
    files = [_file(b) for _, content in turns for b in content if b["type"] in FILE_BLOCKS]
    return Request(body, body["model"], "\n".join(map(_text, system)), tools, said, files)


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _content(message: Json) -> list[Json]:
    require_keys(message, {"role", "content"})
    require(message["content"], "content must not be empty")
    return _blocks(message["content"])


def _text(block: Json) -> str:
    require_keys(block, {"type", "text"}, {"cache_control"})
    return require_text(block["text"])


def _file(block: Json) -> tuple[str, bytes]:
    require_keys(block, {"type", "source"}, {"cache_control"})
    source = block["source"]
    require_keys(source, {"type", "media_type", "data"})
    require(source["type"] == "base64", "the simulator takes files only as base64")
    return require_file(source["media_type"], source["data"], FILE_BLOCKS[block["type"]])


def _read_user(content: list[Json], pairing: Pairing) -> Iterator[tuple[str, str]]:
    for block in content:
        if block["type"] == "tool_result":
            require_keys(block, {"type", "tool_use_id", "content"}, {"is_error", "cache_control"})
            pairing.result(block["tool_use_id"])
            yield "tool", "".join(map(_text, _blocks(block["content"])))
        else:
            pairing.settled()
            if block["type"] not in FILE_BLOCKS:
                yield "user", _text(block)
    pairing.settled()


def _read_assistant(content: list[Json], pairing: Pairing) -> Iterator[tuple[str, str]]:
    for block in content:
        match block["type"]:
            case "thinking":
                require_keys(block, {"type", "thinking", "signature"})
                sealed = block["signature"] == _sign(block["thinking"])
                require(sealed, "Invalid `signature` in `thinking` block")
            case "redacted_thinking":
                require_keys(block, {"type", "data"})
            case "tool_use":
                require_keys(block, {"type", "id", "name", "input"}, {"cache_control"})
                require(isinstance(block["input"], dict), "input must be a JSON object")
                pairing.call(block["id"], block["name"])
            case kind if kind != "text":
                raise Refused(f"an assistant cannot say {kind}")
    require("thinking" not in content[-1]["type"], "the final block cannot be thinking")
    yield "assistant", "".join(_text(block) for block in content if block["type"] == "text")


def _sign(thinking: str) -> str:
    return hashlib.sha256(thinking.encode()).hexdigest()


def stream(request: Request, reply: Reply, usage: Usage, serial: int) -> Stream:
    indexes = count()

    def block(start: Json, deltas: list[Json]) -> Stream:
        index = next(indexes)
        return Stream(
            _event("content_block_start", index=index, content_block=start),
            [_event("content_block_delta", index=index, delta=delta) for delta in deltas],
            _event("content_block_stop", index=index),
        )

    def whole(start: Json, deltas: list[Json]) -> str:
        events = block(start, deltas)
        return events.head + "".join(events.chunks) + events.tail

    def pieces(kind: str, field: str, text: str) -> list[Json]:
        return [{"type": kind, field: piece} for piece in reply.split(text)]

    head = _event("message_start", message=_opening(request, usage, serial)) + _event("ping")
    if reply.reasoning:
        seal = {"type": "signature_delta", "signature": _sign(reply.reasoning)}
        thoughts = pieces("thinking_delta", "thinking", reply.reasoning)
        head += whole({"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, seal])
    text = Stream("", reply.split(""), "")
    if reply.text:
        text = block({"type": "text", "text": ""}, pieces("text_delta", "text", reply.text))
    tail = text.tail
    for index, (name, arguments) in enumerate(reply.written_calls()):
        call = {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": name, "input": {}}
        tail += whole(call, pieces("input_json_delta", "partial_json", arguments))
    reason = "tool_use" if reply.calls and reply.stop == "done" else STOP_REASONS[reply.stop]
    ending = {"stop_reason": reason, "stop_sequence": None}
    tail += _event("message_delta", delta=ending, usage={"output_tokens": usage.output_tokens})
    return Stream(head + text.head, text.chunks, tail + _event("message_stop"))


def _opening(request: Request, usage: Usage, serial: int) -> Json:
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input_tokens - usage.cached_tokens,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": usage.cached_tokens,
            "output_tokens": 1,
        },
    }


def _event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def error(status: int, message: str) -> Json:
    kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}
