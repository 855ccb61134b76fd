"""The server's side of OpenAI's chat completions."""

import json
import re
from collections.abc import Collection, Mapping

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

MAX_CALL_ID_CHARS = 40
MAX_TOOLS = 128
DATA_URL = re.compile(r"data:([^;,]+);base64,")
OPTIONS = {"max_completion_tokens", "reasoning_effort", "stream_options", "tool_choice", "tools"}
FINISH_REASONS = {"done": "stop", "length": "length", "refusal": "content_filter"}


def read(headers: Mapping[str, str], body: Json, api_key: str) -> Request:
    require(headers.get("Authorization") == f"Bearer {api_key}", "Incorrect API key provided", 401)
    require_keys(body, {"model", "messages", "stream"}, OPTIONS)
    require_count(body.get("max_completion_tokens", 1), "max_completion_tokens")
    require("tools" not in body or 0 < len(body["tools"]) <= MAX_TOOLS, "tools: empty or too long")
    require(body["messages"], "messages must not be empty")
    functions = [tool["function"] for tool in body.get("tools", ())]
    tools = require_tools([(function["name"], function["parameters"]) for function in functions])
    pairing = Pairing()
    said = [(message["role"], _read_message(message, pairing)) for message in body["messages"]]
    pairing.settled()
    system = "\n".join(text for role, text in said if role == "system")
    messages = [(role, text) for role, text in said if role != "system"]
    files = [_file(p) for message in body["messages"] for p in _parts(message) if "text" not in p]
    return Request(body, body["model"], system, tools, messages, files)


def _parts(message: Json) -> list[Json]:
    content = message.get("content")
    return content if message["role"] == "user" and isinstance(content, list) else []


def _text(part: Json) -> str:
    require_keys(part, {"type", "text"})
    require(part["type"] == "text", f"a part of type {part['type']} has no text")
    return require_text(part["text"])


def _file(part: Json) -> tuple[str, bytes]:
    require_keys(part, {"type", part["type"]})
    match part["type"]:
        case "image_url":
            require_keys(part["image_url"], {"url"}, {"detail"})
            return _data_url(part["image_url"]["url"], IMAGE_TYPES)
        case "file":
            require_keys(part["file"], {"filename", "file_data"})
            require_text(part["file"]["filename"])
            return _data_url(part["file"]["file_data"], DOCUMENT_TYPES)
        case kind:
            raise Refused(f"unknown part {kind}")


def _data_url(url: str, allowed: Collection[str]) -> tuple[str, bytes]:
    if not (head := DATA_URL.match(url)):
        raise Refused("the simulator takes files only as base64 data URLs")
    return require_file(head[1], url[head.end() :], allowed)


def _read_message(message: Json, pairing: Pairing) -> str:
    match message["role"]:
        case "tool":
            require_keys(message, {"role", "tool_call_id", "content"})
            pairing.result(message["tool_call_id"])
        case "system" | "user":
            require_keys(message, {"role", "content"})
            pairing.settled()
            if parts := _parts(message):
                return "\n".join(_text(part) for part in parts if "text" in part)
        case "assistant":
            require_keys(message, {"role"}, {"content", "tool_calls", "reasoning_content"})
            pairing.settled()
            if "tool_calls" in message:
                require(message["tool_calls"], "tool_calls must not be empty")
                for call in message["tool_calls"]:
                    _read_call(call, pairing)
                return message.get("content") or ""
        case role:
            raise Refused(f"unknown role {role}")
    return require_text(message.get("content"))


def _read_call(call: Json, pairing: Pairing) -> None:
    require_keys(call, {"id", "type", "function"})
    require(len(call["id"]) <= MAX_CALL_ID_CHARS, f"the call id {call['id']} is too long")
    arguments = json.loads(call["function"]["arguments"])  # compatible servers parse them
    require(isinstance(arguments, dict), "arguments must be a JSON object")
    pairing.call(call["id"], call["function"]["name"])


def stream(request: Request, reply: Reply, usage: Usage, serial: int) -> Stream:
    def event(**fields: object) -> str:
        envelope = {"id": f"chatcmpl-{serial}", "object": "chat.completion.chunk", "created": 1}
        return f"data: {json.dumps({**envelope, 'model': request.model, **fields})}\n\n"

    def delta(finish_reason: str | None = None, **fields: object) -> str:
        return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])

    head = delta(role="assistant", content="")
    head += "".join(delta(reasoning_content=p) for p in reply.split(reply.reasoning) if p)
    tail = ""
    for index, (name, arguments) in enumerate(reply.written_calls()):
        call = {"index": index, "id": f"call_{serial}_{index}", "type": "function"}
        tail += delta(tool_calls=[{**call, "function": {"name": name, "arguments": ""}}])
        for piece in reply.split(arguments):
            tail += delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    calling = reply.calls and reply.stop == "done"
    tail += delta("tool_calls" if calling else FINISH_REASONS[reply.stop])
    if request.body.get("stream_options", {}).get("include_usage"):
        counts = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }
        tail += event(choices=[], usage=counts)
    chunks = [delta(content=piece) for piece in reply.split(reply.text)]
    return Stream(head, chunks, tail + "data: [DONE]\n\n")


def error(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}
