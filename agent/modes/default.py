"""Ask the model until it answers with no tool call, unless it runs on or goes in circles."""

from collections.abc import Sequence

from turngate.agents import Agent, Step
from turngate.blocks import Block, NoSettings
from turngate.messages import AssistantMessage, Message, ToolResult, UserMessage

MAX_REPEATS = 3
MAX_DENIALS = 3


class DefaultMode:
    def next_step(self, agent: Agent, turn: Sequence[Message]) -> Step:
        if isinstance(last := turn[-1], AssistantMessage):
            return _conclude(last)
        if sum(isinstance(message, AssistantMessage) for message in turn) >= agent.max_steps:
            return Step(
                "halt",
                f"I paused after {agent.max_steps} steps. Say “continue” and I will go on."
                " The limit is `max_steps` under `[agent]`.",
            )
        if _denials(turn) >= MAX_DENIALS:
            return Step("halt", f"I paused after {MAX_DENIALS} denials. What should I do instead?")
        if _is_going_in_circles(turn):
            return Step(
                "halt",
                f"I paused because the same call gave the same result {MAX_REPEATS} times in a"
                " row. What should I do instead?",
            )
        return Step("ask_model")


def _conclude(reply: AssistantMessage) -> Step:
    if reply.stop == "length":
        return Step(
            "halt",
            "The model reached its output limit. Say “continue”, or raise `max_output_tokens`"
            " under `[agent]`.",
        )
    if reply.stop == "refusal":
        return Step("halt", "The model declined to go on. Reword the request, or use `/new`.")
    if not reply.text.strip():
        return Step("halt", "The model's answer was empty. Please ask again.")
    return Step("finish")


def _denials(turn: Sequence[Message]) -> int:
    """The steps with a denied call, since a person last wrote."""
    steps, denied = 0, set[int]()
    for message in turn:
        steps += isinstance(message, AssistantMessage)
        if isinstance(message, UserMessage):
            denied.clear()
        elif isinstance(message, ToolResult) and message.status == "denied":
            denied.add(steps)
    return len(denied)


def _is_going_in_circles(turn: Sequence[Message]) -> bool:
    """A repeated call whose result changes is polling, and makes progress."""
    rounds: list[list[object]] = []
    for message in turn:
        match message:
            case UserMessage():
                rounds.clear()
            case AssistantMessage(calls=calls):
                rounds.append([(call.name, call.arguments) for call in calls])
            case ToolResult(status=status, text=text):
                rounds[-1].append((status, text))
    return rounds[-MAX_REPEATS:] == rounds[-1:] * MAX_REPEATS and bool(rounds)


BLOCK = Block(NoSettings, lambda _: DefaultMode())
