"""The providers' part in `turngate init` and `turngate doctor`: one very short request."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from agent.providers import anthropic, openai
from agent.providers.endpoint import Api
from agent.providers.failures import BAD_KEY
from agent.providers.settings import HttpSettings, is_http
from turngate.blocks import Block, SetupError
from turngate.messages import UserMessage
from turngate.onboarding import BadSecret, Finding, Guide, NoAnswer, Situation
from turngate.providers import ModelRequest, Provider, ProviderError

TRIAL_TOKENS = 16
KEY_REFUSED = BAD_KEY.partition(". ")[0]


@dataclass(frozen=True, slots=True)
class Onboarding:
    block: Block[Any, Any]
    api: Api
    address_question: str = ""  # for an API that other servers speak too

    def setup(self, guide: Guide) -> None:
        question = self.address_question
        url = guide.ask("base_url", question) if question else guide.value("base_url")
        if not is_http(url):
            raise SetupError("The server's address must begin with http:// or https://.")

        async def check(key: str) -> str:
            return await self._try(self.block.settings(key, url), guide.situation.model)

        guide.secret("api_key", "API key", check, optional=url != self.api.official_url)

    async def diagnose(
        self, settings: HttpSettings, situation: Situation
    ) -> AsyncIterator[Finding]:
        yield Finding("ok", await self._try(settings, situation.model))

    async def _try(self, settings: HttpSettings, model: str) -> str:
        provider: Provider = self.block.create(settings)
        model = model or provider.default_model
        request = ModelRequest(model, "", [UserMessage("Say OK.")], (), TRIAL_TOKENS)
        try:
            await provider.complete(request, lambda kind, text: None)
        except ProviderError as error:
            words = " ".join(str(error).split())
            if error.kind == "transient":
                raise NoAnswer(words) from None
            raise (BadSecret if words.startswith(KEY_REFUSED) else SetupError)(words) from None
        finally:
            await provider.close()
        return f"{model} answers."


ANTHROPIC = Onboarding(anthropic.BLOCK, anthropic.API)
OPENAI = Onboarding(openai.BLOCK, openai.API, "Server (change it for Ollama and the like)")
