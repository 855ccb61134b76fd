"""The floor: no model, and how to connect one."""

from turngate.blocks import Block, NoSettings
from turngate.providers import ModelReply, ModelRequest, OnDelta, ProviderError


class NoProvider:
    default_model = ""

    def __init__(self, settings: NoSettings) -> None:
        pass

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        raise ProviderError(
            "No model is connected yet. Set `ANTHROPIC_API_KEY` or `OPENAI_API_KEY` and restart, "
            "or name a `provider` under `[agent]` in the config. `/run ls` works without a model.",
            "setup",
        )

    async def close(self) -> None:
        pass


BLOCK = Block(NoSettings, NoProvider)
