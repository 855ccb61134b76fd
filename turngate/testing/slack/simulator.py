"""Slack's Web API. Errors are `ok: false` under HTTP 200, except for outages and rate limits."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from aiohttp import web

from turngate.testing.chat import BOT_NAME, Action, Json, Refusal, json_reply, read_arguments
from turngate.testing.slack.agents import Agents
from turngate.testing.slack.content import refuse
from turngate.testing.slack.files import Files
from turngate.testing.slack.reading import Reading
from turngate.testing.slack.sockets import APP_ID
from turngate.testing.slack.webhook import REFRESH_TOKEN, SIGNING_SECRET
from turngate.testing.slack.workspace import BOT_ID, BOT_USER_ID, TEAM_ID

BOT_TOKEN = "xoxb-simulated-slack-bot-token"
APP_TOKEN = "xapp-1-simulated-slack-app-token"
SIGN_IN_PAGE = "<!DOCTYPE html><html><title>Slack</title>Sign in to Simulated</html>"

# (calls, seconds), for each method across the workspace.
TIER_1 = (1, 60)
TIER_2 = (20, 60)
TIER_3 = (50, 60)
TIER_4 = (100, 60)
POSTS = ((5, 3), (60, 60))  # in each channel: "about one a second", with short bursts allowed


@dataclass(frozen=True, slots=True)
class Method:
    handler: Callable[[Json], Awaitable[Json]]
    tier: tuple[int, int] | None = None
    scope: str = ""
    action: Action | None = None


class SlackSimulator(Agents, Files, Reading):
    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._methods = {
            "auth.test": Method(self._identify),
            "apps.connections.open": Method(self._open_connection),
            "apps.manifest.export": Method(self._export_manifest, TIER_3),
            "apps.manifest.update": Method(self._update_manifest, TIER_1),
            "agents.sessions.setStatus": Method(self._set_status, TIER_3, "chat:write"),
            "chat.postMessage": Method(self._post, None, "chat:write", "post"),
            "chat.update": Method(self._update, TIER_3, "chat:write", "edit"),
            "chat.delete": Method(self._delete, TIER_3, "chat:write", "delete"),
            "chat.postEphemeral": Method(self._whisper, TIER_4, "chat:write"),
            "chat.startStream": Method(self._start_stream, TIER_2, "chat:write", "post"),
            "chat.appendStream": Method(self._append_stream, TIER_4, "chat:write", "edit"),
            "chat.stopStream": Method(self._stop_stream, TIER_2, "chat:write"),
            "conversations.history": Method(self._history, TIER_3, action="history"),
            "conversations.open": Method(self._open_direct, TIER_3, "im:write"),
            "conversations.replies": Method(self._replies, TIER_3, action="history"),
            "files.getUploadURLExternal": Method(self._begin_upload, TIER_4, "files:write"),
            "files.completeUploadExternal": Method(
                self._complete_upload, TIER_4, "files:write", "upload"
            ),
            "files.info": Method(self._file_info, TIER_4, "files:read"),
            "reactions.add": Method(self._add_reaction, TIER_3, "reactions:write"),
            "reactions.remove": Method(self._remove_reaction, TIER_2, "reactions:write"),
            "tooling.tokens.rotate": Method(self._rotate, TIER_1),
            "usergroups.users.list": Method(self._group_members, TIER_2, "usergroups:read"),
            "users.conversations": Method(self._conversations, TIER_3),
            "users.info": Method(self._user_info, TIER_4, "users:read"),
        }
        self.scopes = {method.scope for method in self._methods.values() if method.scope}
        """What the app was granted. Remove one to see how the bot does without."""

    def settings(self) -> dict[str, str]:
        return {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN, "api_url": f"{self.url}/api/"}

    def webhook_settings(self) -> dict[str, str]:
        """With a configuration token, so that the bot can set its own request URLs."""
        settings = self.settings() | {"transport": "webhook", "signing_secret": SIGNING_SECRET}
        del settings["app_token"]
        return settings | {"app_id": APP_ID, "config_refresh_token": REFRESH_TOKEN}

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/api/{method}", self._call)
        app.router.add_get("/link", self._link)
        app.router.add_post("/upload/{file}", self._take_bytes)
        app.router.add_get("/files-pri/{file}/{name}", self._download)

    async def _call(self, request: web.Request) -> web.Response:
        name = request.match_info["method"]
        method = self._methods.get(name)

        async def perform() -> web.Response:
            if method is None:
                raise refuse("unknown_method")
            if method.scope and method.scope not in self.scopes:
                body = {"ok": False, "error": "missing_scope", "needed": method.scope}
                raise Refusal("missing_scope", json_reply(body), violation=False)
            arguments = await read_arguments(request, ("blocks", "metadata", "files"))
            if method.tier:
                self._spend([self._window(method.tier, name)])
            elif method.action == "post":
                self._spend([self._window(rate, str(rate), arguments["channel"]) for rate in POSTS])
            return json_reply({"ok": True} | await method.handler(arguments))

        return await self._serve(request, name, perform, method.action if method else None)

    async def _download(self, request: web.Request) -> web.Response:
        """Whoever may not read the file gets a page to sign in on, under HTTP 200."""
        token = request.headers.get("Authorization")
        if token != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
        reply = await self._serve(
            request, "download", lambda: self._give_bytes(request), "download"
        )
        if reply.status == 200 and "Content-Disposition" not in reply.headers:
            reply.set_status(403)  # only the Web API refuses under 200
        return reply

    def _authorize(self, request: web.Request, method: str) -> None:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if method == "tooling.tokens.rotate":
            return
        if not token:
            raise refuse("not_authed")
        if method.startswith("apps.manifest."):
            if token != self.config_token:
                raise refuse("invalid_auth", violation=False)
            return
        if token not in (BOT_TOKEN, APP_TOKEN):
            raise refuse("invalid_auth", violation=False)
        if (token == APP_TOKEN) != (method == "apps.connections.open"):
            raise refuse("not_allowed_token_type")

    def _error(self, kind: Literal["outage", "forbidden", "malformed"]) -> web.Response:
        if kind == "outage":
            return json_reply({"ok": False, "error": "service_unavailable"}, 503)
        return refuse("not_in_channel" if kind == "forbidden" else "invalid_arguments").response

    def _too_many_requests(self, wait: float) -> web.Response:
        headers = {"Retry-After": str(math.ceil(wait))}
        return json_reply({"ok": False, "error": "ratelimited"}, 429, headers)

    async def _identify(self, arguments: Json) -> Json:
        team = {"url": "https://simulated.slack.example/", "team": "Simulated", "team_id": TEAM_ID}
        return team | {"user": BOT_NAME, "user_id": BOT_USER_ID, "bot_id": BOT_ID}

    async def _open_connection(self, arguments: Json) -> Json:
        return {"url": self.url.replace("http", "ws", 1) + "/link"}
