"""Anthropic's messages."""

import json
import re
from dataclasses import dataclass, replace

from agent.providers import history
from agent.providers.draft import Draft, Stop, tokens
from agent.providers.endpoint import Api, Endpoint
from agent.providers.failures import Failure
from agent.providers.files import PDF, FileFallback, attached
from agent.providers.history import Json
from agent.providers.payload import Base64
from agent.providers.settings import HttpSettings
from turngate.blocks import Block, setting
from turngate.messages import AssistantMessage, File, Reasoning, ToolResult, Usage, UserMessage
from turngate.providers import ModelReply, ModelRequest, OnDelta, ProviderError

VERSION = {"anthropic-version": "2026-10-21"}
API = Api(
    name="anthropic",
    key_variable="ANTHROPIC_API_KEY",
    official_url="https://api.anthropic.com",
    path="/v1/messages",
    headers=lambda key: {**VERSION, "x-api-key": key} if key else VERSION,
)
DEFAULT_MAX_TOKENS = 8192
CACHED = {"cache_control": {"type": "ephemeral"}}
REDACTED = "redacted:"  # marks a signature that is really the data of a redacted block
STALE_THINKING = re.compile(r"signature. in .thinking|thinking. blocks .*cannot be modified")
STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


@dataclass(frozen=True, slots=True)
class Settings(HttpSettings):
    api_key: str = setting("", env=API.key_variable, secret=True)
    base_url: str = setting(API.official_url, env="ANTHROPIC_BASE_URL")


class AnthropicProvider:
    default_model = "claude-sonnet-5-6"

    def __init__(self, settings: Settings) -> None:
        self._endpoint = Endpoint(API, settings)
        self._files = FileFallback(self._ask)

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        return await self._files.complete(request, on_delta)

    async def _ask(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        try:
            return await self._endpoint.complete(_body(request), _Draft(), on_delta)
        except ProviderError as error:
            if error.kind != "request" or not STALE_THINKING.search(str(error)):
                raise
        # A signature covers all that came before its block. Once that has changed, as it does
        # with new instructions or a summary, the history is accepted only without its thinking.
        bare = [replace(m, reasoning=()) if m.role == "assistant" else m for m in request.messages]
        body = _body(replace(request, messages=bare))
        return await self._endpoint.complete(body, _Draft(), on_delta)

    async def close(self) -> None:
        await self._endpoint.close()


def _body(request: ModelRequest) -> Json:
    body: Json = {
        "model": request.model,
        "max_tokens": request.max_output_tokens or DEFAULT_MAX_TOKENS,
        "messages": _turns(request),
        "stream": True,
    }
    if not history.is_blank(request.instructions):
        body["system"] = [_text(request.instructions) | CACHED]
    if request.tools:
        body["tools"] = [
            {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
            for spec in request.tools
        ]
    return body


def _turns(request: ModelRequest) -> list[Json]:
    """Turns must alternate, and the first and the last must be the user's."""
    turns: list[Json] = [{"role": "user", "content": []}]
    for message in request.messages:
        if isinstance(message, UserMessage):
            files = [_file(file, data) for file, data in attached(message, request)]
            role, blocks = "user", [*files, _text(history.user_text(message.text))]
        elif isinstance(message, ToolResult):
            role, blocks = "user", [_result(message)]
        else:
            role, blocks = "assistant", _assistant(message)
        if role == turns[-1]["role"]:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    if turns[-1]["role"] != "user":
        turns.append({"role": "user", "content": []})
    for turn in turns[0], turns[-1]:
        turn["content"] = turn["content"] or [_text(history.EMPTY)]
    turns[-1]["content"][-1] |= CACHED
    return turns


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _file(file: File, data: bytes) -> Json:
    source = {"type": "base64", "media_type": file.media_type, "data": Base64(data)}
    return {"type": "document" if file.media_type == PDF else "image", "source": source}


def _result(result: ToolResult) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": history.result_text(result),
        "is_error": result.status != "output",
    }


def _assistant(message: AssistantMessage) -> list[Json]:
    blocks = [] if history.is_blank(message.text) else [_text(message.text)]
    for call in message.calls:
        name, arguments = history.call_name(call), history.call_arguments(call)
        blocks.append({"type": "tool_use", "id": call.id, "name": name, "input": arguments})
    if blocks and message.reasoning:  # thinking alone is not a turn
        blocks[:0] = [
            _thinking(r) for r in message.reasoning if r.provider == API.name and r.signature
        ]
    return blocks


def _thinking(reasoning: Reasoning) -> Json:
    if reasoning.signature.startswith(REDACTED):
        return {"type": "redacted_thinking", "data": reasoning.signature.removeprefix(REDACTED)}
    return {"type": "thinking", "thinking": reasoning.text, "signature": reasoning.signature}


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__(API.name)
        self._counts: Json = {}

    def read(self, data: str) -> None:
        event = json.loads(data)
        match event.get("type"):
            case "content_block_delta":
                self._read_piece(event["index"], event["delta"])
            case "content_block_start":
                self._read_piece(event["index"], event["content_block"])
            case "message_start":
                self._read_usage(event["message"].get("usage") or {})
            case "message_delta":
                self._read_usage(event.get("usage") or {})
                if reason := event["delta"].get("stop_reason"):
                    self.stop = STOPS.get(reason, "done")
            case "message_stop":
                self.ended = True
            case "error":
                raise Failure.in_stream(event["error"])

    def _read_piece(self, index: int, piece: Json) -> None:
        match piece["type"]:
            case "text" | "text_delta":
                self.say(piece["text"])
            case "thinking" | "thinking_delta" | "signature_delta":
                self.think(index, piece.get("thinking") or "", piece.get("signature") or "")
            case "redacted_thinking":
                self.think(index, signature=REDACTED + piece["data"])
            case "tool_use":
                whole = json.dumps(piece["input"]) if piece.get("input") else ""
                self.call(index, piece.get("id") or "", piece["name"], whole)
            case "input_json_delta":
                self.call(index, arguments=piece["partial_json"])

    def _read_usage(self, usage: Json) -> None:
        """Counts are running totals, and `input_tokens` leaves out what touched the cache."""
        self._counts |= {name: count for name, count in usage.items() if count}
        fresh, written, cached, output = (
            tokens(self._counts.get(f"{name}_tokens"))
            for name in ("input", "cache_creation_input", "cache_read_input", "output")
        )
        self.usage = Usage(fresh + written + cached, output, cached)


BLOCK = Block(Settings, AnthropicProvider, onboarding="agent.providers.onboarding:ANTHROPIC")
