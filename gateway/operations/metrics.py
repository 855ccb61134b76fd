"""Counts events for Prometheus. Each label is one of a few words that no person or model chose."""

from collections import defaultdict

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from gateway.core import Core
from gateway.operations import readiness
from turngate import events as e

BUCKETS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)  # seconds
OTHER_TOOL = "other"  # a model can call any name it likes


class Metrics:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"turngate_{name}", about, labels, registry=registry)

        def seconds(name: str, about: str) -> Histogram:
            return Histogram(f"turngate_{name}_seconds", about, buckets=BUCKETS, registry=registry)

        self._inputs = counter("inputs", "Messages accepted for the agent")
        self._turns = counter("turns", "Turns that have ended", "ending")
        self._calls = counter("tool_calls", "Tool calls that have a result", "tool", "status")
        self._asked = counter("approvals_requested", "Approvals asked for")
        self._settled = counter("approvals", "Approvals that have ended", "decision")
        self._tokens = counter("tokens", "Model tokens; input includes cached", "kind")
        self._turn_time = seconds("turn", "Length of a turn, waits for approval included")
        self._model_time = seconds("model", "Time until a model's whole reply")
        self._tool_time = seconds("tool", "Running time of a tool call")
        self._online = Gauge(
            "turngate_channel_up", "1 while it hears people", ["channel"], registry=registry
        )
        self._began: dict[str | None, dict[str, float]] = defaultdict(dict)  # by turn, then step

    def count(self, event: e.Event[e.Fact]) -> None:
        match event.fact:
            case e.InputReceived():
                self._inputs.inc()
            case e.TurnStarted():
                self._begin(event, "turn")
            case e.TurnEnded(ending):
                self._turns.labels(ending).inc()
                self._end(event, "turn", self._turn_time)
                del self._began[event.turn_id]
            case e.ModelRequested():
                self._begin(event, "model")
            case e.ModelReplied(usage=usage):
                self._end(event, "model", self._model_time)
                self._tokens.labels("input").inc(max(usage.input_tokens, 0))
                self._tokens.labels("output").inc(max(usage.output_tokens, 0))
                self._tokens.labels("cached").inc(max(usage.cached_tokens, 0))
            case e.ToolStarted(call_id):
                self._begin(event, call_id)
            case e.ToolFinished(result, tool):
                self._calls.labels(self._known(tool), result.status).inc()
                self._end(event, result.call_id, self._tool_time)
            case e.ApprovalRequested():
                self._asked.inc()
            case e.ApprovalSettled(decision=decision):
                self._settled.labels(decision).inc()

    def render(self) -> bytes:
        self._online.clear()
        for name, online in readiness.channels(self._core).items():
            self._online.labels(name).set(online)
        return generate_latest(self._registry)

    def _begin(self, event: e.Event[e.Fact], step: str) -> None:
        self._began[event.turn_id][step] = event.ts

    def _end(self, event: e.Event[e.Fact], step: str, histogram: Histogram) -> None:
        """A step that began before this process did is not timed."""
        if began := self._began[event.turn_id].pop(step, None):
            histogram.observe(max(event.ts - began, 0))

    def _known(self, tool: str) -> str:
        offered = any(tool in agent.tools for agent in self._core.setup.agents.values())
        return tool if offered else OTHER_TOOL
