"""Holds each model call against the caps in `[budgets]`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from config.files import Config
from gateway.spending import settings
from gateway.spending.ledger import Charge, Ledger
from permissions import budgets
from permissions.budgets import SCOPES, Account, Overrun, Spent
from permissions.prices import UnknownPrice
from session.state import State
from turngate.clock import Clock
from turngate.events import BudgetExtended, Event, Fact, ModelReplied, TurnEnded
from turngate.messages import Usage
from turngate.principals import GATEWAY, Principal
from turngate.providers import ProviderError
from turngate.stores import Change, Records

UNSEEN_REQUEST_TOKENS = 10_000  # for a reply with no usage, to a request from before a reload


@dataclass(frozen=True, slots=True)
class Request:
    """A call that passed `check`. It counts as spent until its reply does."""

    asker: Principal
    model: str
    tokens: int

    @property
    def spent(self) -> Spent:
        return {self.model: Usage(self.tokens)}


class Spending:
    """A `Projection`."""

    def __init__(
        self, config: Config, store: Records, clock: Clock, identity: Callable[[Principal], str]
    ) -> None:
        self._caps, self._prices = settings.caps(config), settings.prices(config, clock)
        self._priced = any(cap.unit == "cost" for cap in self._caps)
        self._daily = any(cap.scope in ("person", "day") for cap in self._caps)
        self._ledger, self._identity = Ledger(store, clock), identity
        self._in_flight: dict[str, Request] = {}  # by session

    async def load(self) -> None:
        await self._ledger.load()
        if self._priced:
            await self._prices.load()

    async def check(self, state: State) -> Overrun | None:
        """The first cap that the next model call would break. Raises ProviderError."""
        if not self._caps:
            return None
        if self._daily:
            await self._ledger.refresh()
        # Nothing below waits, so two sessions cannot both take the last of an allowance.
        self._in_flight.pop(state.session_id, None)
        asker = state.turn.asker if state.turn else GATEWAY
        tokens = budgets.request_tokens(state.agent, state.context.messages())
        request = Request(asker, _model(state), tokens)
        try:
            for cap in self._caps:
                account = self._account(cap.scope, state, asker)
                if overrun := cap.overrun(account, request.spent, self._prices):
                    return overrun
        except UnknownPrice as error:
            raise ProviderError(str(error), "setup") from None
        if self._daily:
            self._in_flight[state.session_id] = request
        return None

    def describe(self, state: State, principal: Principal) -> list[str]:
        lines = []
        for cap in self._caps:
            try:
                lines.append(cap.describe(self._account(cap.scope, state, principal), self._prices))
            except UnknownPrice:
                lines.append(f"{SCOPES[cap.scope]}: cost not known, since a model has no price")
        return lines

    def changes(self, events: Sequence[Event[Fact]]) -> Iterable[Change]:
        if not self._daily:
            return ()
        return [self._ledger.write(one, charge) for one in events if (charge := self._charge(one))]

    def committed(self, events: Sequence[Event[Fact]]) -> None:
        for event in events if self._daily else ():
            if charge := self._charge(event):
                self._ledger.count(event, charge)
            if isinstance(event.fact, ModelReplied | TurnEnded):
                self._in_flight.pop(event.session_id, None)

    def _charge(self, event: Event[Fact]) -> Charge | None:
        match event.fact:
            case ModelReplied(message, reported, model):
                request = self._in_flight.get(event.session_id)
                sent = request.tokens if request else UNSEEN_REQUEST_TOKENS
                usage = budgets.or_estimate(reported, Usage(sent, budgets.message_tokens(message)))
                return Charge(event.principal, Account({model: usage}), Account({model: usage}))
            case TurnEnded("stopped") if cut_off := self._in_flight.get(event.session_id):
                return Charge(cut_off.asker, Account(cut_off.spent), Account(cut_off.spent))
            case BudgetExtended("person"):
                return Charge(event.principal, Account(extended=1), Account())
            case BudgetExtended("day"):
                return Charge(event.principal, Account(), Account(extended=1))
        return None

    def _account(self, scope: str, state: State, asker: Principal) -> Account:
        if scope == "session":
            return Account(_metered(state, state.spent, 0), state.extended)
        if scope == "turn":
            if not (turn := state.turn or next(reversed(state.past), None)):
                return Account()
            return Account(_metered(state, turn.spent, turn.start), turn.extended)
        today = self._ledger.today
        held = [(request.asker, Account(request.spent)) for request in self._in_flight.values()]
        if scope == "day":
            return sum((account for _, account in held), today.everyone)
        person, accounts = self._identity(asker), [*today.people.items(), *held]
        return sum((one for who, one in accounts if self._identity(who) == person), Account())


def _metered(state: State, spent: Spent, start: int) -> Spent:
    """With estimates for a model that reports no usage, from the context after `start`."""
    metered = Account()
    for model, usage in spent.items():
        if not (usage.input_tokens and usage.output_tokens):
            estimate = budgets.replies_usage(state.agent, state.context.messages(), start)
            usage = budgets.or_estimate(usage, estimate)
        metered += Account({model or _model(state): usage})  # old replies name no model
    return metered.spent


def _model(state: State) -> str:
    return f"{state.agent.provider}/{state.agent.model}"
