"""The adapters that do an effect's work. Each returns its outcome, and none raises."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from session import steps
from session.effects import Effect
from session.feed import Feed
from session.state import Approval, Call, Input, State
from session.steps import Ruling
from session.transaction import Move, Transaction
from turngate.agents import Agent, Mode
from turngate.clock import Clock, backoff
from turngate.events import InputPrepared, Relay, Relayed, TurnEnded
from turngate.messages import Message, Status, UserMessage
from turngate.providers import ModelReply, ModelRequest, Provider, ProviderError
from turngate.stores import Blob, Blobs
from turngate.tools import Sending, ToolError, ToolSpec

MAX_TRIES = 6  # of one model request
MAX_RETRY_AFTER = 120  # seconds; rather than wait longer in silence, we tell the person
MAX_NOTICE = 6 * 3600  # seconds before an approval expires at which people are reminded of it
MAX_REQUEST_FILES = 20
MAX_REQUEST_FILE_BYTES = 20 * 2**20  # as base64, under the 32 MB of a request to Anthropic

log = logging.getLogger(__name__)


class Blocks(Protocol):
    """The live things behind an Agent's names."""

    def mode(self, name: str) -> Mode: ...

    def provider(self, name: str) -> Provider: ...

    def specs(self, agent: Agent) -> list[ToolSpec]: ...

    async def prepare(self, waiting: Input) -> tuple[InputPrepared, Sequence[Blob]]: ...

    async def afford(self, state: State) -> tuple[str, Ruling] | None:
        """The budget that another model call would overrun, if any, and how to ask about it."""

    async def relay(self, relay: Relay) -> None:
        """Must be safe to repeat."""

    async def judge(self, state: State, call: Call) -> Ruling: ...

    async def run(self, state: State, call: Call) -> str | Sending: ...


class Mask(Protocol):
    def __call__(self, text: str, *, partial: bool = False) -> str:
        """The text without its secrets. With `partial`, more may follow."""


@dataclass(frozen=True, slots=True)
class Drivers:
    blocks: Blocks
    mask: Mask
    clock: Clock
    blobs: Blobs

    async def perform(self, effect: Effect, state: State, feed: Feed) -> Move:
        if effect.kind == "ask_model":
            return await self._ask_model(state, feed)
        if effect.kind == "prepare":
            return await self._prepare(state, effect.subject)
        if effect.kind == "relay":
            return await self._relay(state, effect.subject)
        if approval := state.approval(effect.subject):
            return await self._keep_time(effect.kind, approval)
        call = state.call(effect.subject)
        assert call
        if effect.kind == "run_tool":
            return await self._run_tool(state, call)
        ruling = await self._judge(state, call)
        step = steps.judged if effect.kind == "judge" else steps.start
        return lambda tx: step(tx, call, ruling)

    async def _prepare(self, state: State, input_id: str) -> Move:
        waiting = state.waiting(input_id)
        assert waiting
        try:
            prepared, blobs = await self.blocks.prepare(waiting)
        except Exception:
            log.exception("Preparing a message broke")
            problem = "What came with this message could not be fetched."
            prepared = InputPrepared(
                input_id, waiting.fact.speaker, waiting.fact.quoted, (), (problem,)
            )
            blobs = ()

        def store(tx: Transaction) -> None:
            tx.blobs += blobs
            tx.add(prepared, by=waiting.sender)

        return store

    async def _ask_model(self, state: State, feed: Feed) -> Move:
        try:
            if overrun := await self.blocks.afford(state):
                return lambda tx: steps.over_budget(tx, *overrun)
            reply = await self._complete(state, feed)
        except ProviderError as error:
            log.warning("The model call failed: %s", error)
            refused = error.kind == "request"
            ending = TurnEnded("refused" if refused else "failed", self.mask(str(error)))
        except Exception:
            log.exception("Provider %s broke", state.agent.provider)
            ending = TurnEnded("failed", "The model call broke. The gateway's log has the cause.")
        else:
            calls = (replace(c, arguments=self.mask(c.arguments)) for c in reply.message.calls)
            message = replace(reply.message, text=self.mask(reply.message.text), calls=(*calls,))
            return lambda tx: steps.replied(tx, ModelReply(message, reply.usage))
        return lambda tx: tx.add(ending)

    async def _complete(self, state: State, feed: Feed) -> ModelReply:
        agent = state.acting
        provider = self.blocks.provider(agent.provider)
        messages, tools = state.context.messages(), self.blocks.specs(agent)
        blobs = await self._files(messages) if state.uploads else {}
        request = ModelRequest(
            agent.model, agent.instructions, messages, tools, agent.max_output_tokens, blobs
        )
        tries = 0
        while True:
            tries += 1
            try:
                with feed.drafting() as on_delta:
                    return await provider.complete(request, on_delta)
            except ProviderError as error:
                wait = max(error.retry_after or 0, backoff(tries))
                if error.kind != "transient" or tries == MAX_TRIES or wait > MAX_RETRY_AFTER:
                    raise
                log.info("Asking the model again in %.1f s: %s", wait, error)
                await self.clock.sleep(wait)

    async def _files(self, messages: Sequence[Message]) -> dict[str, bytes]:
        """The latest images and PDFs, as many as one request can carry."""
        files = [file for one in messages if isinstance(one, UserMessage) for file in one.files]
        blobs, room = {}, MAX_REQUEST_FILE_BYTES
        for file in reversed(files[-MAX_REQUEST_FILES:]):
            if (data := await self.blobs.blob(file.digest)) and len(data) <= room:
                blobs[file.digest], room = data, room - len(data)
        return blobs

    async def _judge(self, state: State, call: Call) -> Ruling:
        try:
            return await self.blocks.judge(state, call)
        except ToolError as error:
            return Ruling("deny", self.mask(str(error)))
        except Exception:
            log.exception("Judging a call of %s broke", call.request.name)
            return Ruling("deny", "Not run: the permission check broke.")

    async def _run_tool(self, state: State, call: Call) -> Move:
        status: Status = "error"
        try:
            result, status = await self.blocks.run(state, call), "output"
        except ToolError as error:
            result = str(error)
        except Exception as error:
            log.exception("Tool %s broke", call.request.name)
            result = f"The tool broke: {error!r}"
        text, file = (result, None) if isinstance(result, str) else (result.text, result.file)
        masked = self.mask(text)
        return lambda tx: steps.finish(tx, call, status, masked, file)

    async def _keep_time(self, kind: str, approval: Approval) -> Move:
        request, now = approval.request, self.clock.now()
        approval_id, terms = request.approval_id, request.terms
        if kind == "route":
            await self.clock.sleep(approval.at + terms.notify_after - now)
            accounts = [one for one in terms.notify if one not in approval.copies]
            return lambda tx: steps.route(tx, approval_id, accounts)
        if kind == "remind":
            notice = min((request.expires_at - approval.at) / 4, MAX_NOTICE)
            await self.clock.sleep(request.expires_at - notice - now)
            return lambda tx: steps.remind(tx, approval_id)
        await self.clock.sleep(request.expires_at - now)
        return lambda tx: steps.decide(tx, approval_id, "expired")

    async def _relay(self, state: State, relay_id: str) -> Move:
        relay = next(one for one in state.relays if one.id == relay_id)
        try:
            await self.blocks.relay(relay)
        except Exception as error:  # noqa: BLE001  (the card in its own conversation still works)
            log.warning("%s could not be reached: %s", relay.account, error)
        return lambda tx: tx.add(Relayed(relay_id))
