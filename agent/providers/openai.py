"""OpenAI's chat completions, and the many servers that imitate them."""

import json
from dataclasses import dataclass

from agent.providers import history
from agent.providers.draft import Draft, Stop, tokens
from agent.providers.endpoint import Api, Endpoint
from agent.providers.failures import Failure
from agent.providers.files import PDF, FileFallback, attached
from agent.providers.history import Json
from agent.providers.payload import Base64
from agent.providers.settings import HttpSettings
from turngate.blocks import Block, setting
from turngate.messages import AssistantMessage, File, ToolCall, ToolResult, Usage, UserMessage
from turngate.providers import ModelReply, ModelRequest, OnDelta
from turngate.tools import ToolSpec

API = Api(
    name="openai",
    key_variable="OPENAI_API_KEY",
    official_url="https://api.openai.com/v1",
    path="/chat/completions",
    headers=lambda key: {"Authorization": f"Bearer {key}"} if key else {},
)
STOPS: dict[str, Stop] = {"length": "length", "content_filter": "refusal"}


@dataclass(frozen=True, slots=True)
class Settings(HttpSettings):
    api_key: str = setting("", env=API.key_variable, secret=True)
    base_url: str = setting(API.official_url, env="OPENAI_BASE_URL")
    reasoning_effort: str = ""  # sent only when set


class OpenAIProvider:
    default_model = "gpt-5.4"  # on this API, later ones take no tools while they reason

    def __init__(self, settings: Settings) -> None:
        self._endpoint = Endpoint(API, settings)
        self._effort = settings.reasoning_effort
        self._server = f"{API.name}@{self._endpoint.host}"
        self._files = FileFallback(self._ask)

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        return await self._files.complete(request, on_delta)

    async def _ask(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        body: Json = {
            "model": request.model,
            "messages": _messages(request, self._server),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [_tool(spec) for spec in request.tools]
        if request.max_output_tokens:
            body["max_completion_tokens"] = request.max_output_tokens
        if self._effort:
            body["reasoning_effort"] = self._effort
        return await self._endpoint.complete(body, _Draft(self._server), on_delta)

    async def close(self) -> None:
        await self._endpoint.close()


def _tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _messages(request: ModelRequest, server: str) -> list[Json]:
    messages: list[Json] = []
    for message in request.messages:
        if isinstance(message, UserMessage):
            messages.append({"role": "user", "content": _content(message, request)})
        elif isinstance(message, ToolResult):
            text = history.result_text(message)
            messages.append({"role": "tool", "tool_call_id": message.call_id, "content": text})
        elif message.calls:
            messages.append(_calling(message, server))
        elif not history.is_blank(message.text):
            messages.append({"role": "assistant", "content": message.text})
    messages = messages or [{"role": "user", "content": history.EMPTY}]
    if history.is_blank(request.instructions):
        return messages
    return [{"role": "system", "content": request.instructions}, *messages]


def _content(message: UserMessage, request: ModelRequest) -> str | list[Json]:
    """A plain string where it can be, since some servers take nothing else."""
    text = history.user_text(message.text)
    files = [_file(file, data) for file, data in attached(message, request)]
    return [*files, {"type": "text", "text": text}] if files else text


def _file(file: File, data: bytes) -> Json:
    url = Base64(data, f"data:{file.media_type};base64,")
    if file.media_type == PDF:
        return {"type": "file", "file": {"filename": file.name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def _calling(message: AssistantMessage, server: str) -> Json:
    text = None if history.is_blank(message.text) else message.text
    encoded = {"role": "assistant", "content": text, "tool_calls": list(map(_call, message.calls))}
    # DeepSeek refuses calls without the reasoning that led to them; other servers refuse the field.
    if reasoning := [thought.text for thought in message.reasoning if thought.provider == server]:
        encoded["reasoning_content"] = "".join(reasoning)
    return encoded


def _call(call: ToolCall) -> Json:
    arguments = call.arguments if history.call_arguments(call) else "{}"
    function = {"name": history.call_name(call), "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


class _Draft(Draft):
    def __init__(self, server: str) -> None:
        super().__init__()
        self._server = server
        self._refused = False
        self._ids: list[str] = []  # of the calls so far
        self._places: dict[int | None, int] = {}  # in that list, by the server's index

    def read(self, data: str) -> None:
        if data.strip() == "[DONE]":
            self.ended = True
            return
        event = json.loads(data)
        if error := event.get("error"):
            raise Failure.in_stream(error)
        if usage := event.get("usage"):
            self.usage = Usage(
                tokens(usage.get("prompt_tokens")),
                tokens(usage.get("completion_tokens")),
                tokens((usage.get("prompt_tokens_details") or {}).get("cached_tokens")),
            )
        for choice in event.get("choices") or ():
            self._read_delta(choice.get("delta") or {})
            if (reason := choice.get("finish_reason")) == "error":
                raise Failure.in_stream(choice.get("error") or "")
            if reason:
                self.stop = STOPS.get(reason, "refusal" if self._refused else "done")

    def _read_delta(self, delta: Json) -> None:
        if reasoning := delta.get("reasoning_content"):
            self.provider = self._server
            self.think(0, reasoning)
        elif reasoning := delta.get("reasoning"):
            self.think(0, reasoning)
        if text := delta.get("content"):
            self.say(text)
        if refusal := delta.get("refusal"):
            self._refused = True
            self.say(refusal)
        for call in delta.get("tool_calls") or ():
            self._read_call(call)

    def _read_call(self, call: Json) -> None:
        function = call.get("function") or {}
        index, call_id, name = call.get("index"), call.get("id") or "", function.get("name") or ""
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        self.call(self._place(index, call_id, name), call_id, name, arguments)

    def _place(self, index: int | None, call_id: str, name: str) -> int:
        """Which call a piece belongs to. Servers omit the index or the id, or reuse an index."""
        place = self._places.get(index)
        if index is None and call_id and call_id in self._ids:
            place = self._ids.index(call_id)
        elif place is None or (name and (index is None or call_id not in ("", self._ids[place]))):
            place = len(self._ids)
            self._ids.append(call_id)
        self._places[index] = self._places[None] = place
        return place


BLOCK = Block(Settings, OpenAIProvider, onboarding="agent.providers.onboarding:OPENAI")
