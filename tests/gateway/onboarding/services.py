"""The simulators, with the few things that only `init` and `doctor` ask of a platform."""

from aiohttp import web

from channels.slack.onboarding import manifest
from turngate.testing.discord import DiscordSimulator
from turngate.testing.slack import SlackSimulator
from turngate.testing.telegram import TelegramSimulator
from turngate.testing.telegram.content import refuse


class Slack(SlackSimulator):
    def __init__(self):
        super().__init__()
        self.granted = set(manifest()["oauth_config"]["scopes"]["bot"])

    async def _call(self, request):
        response = await super()._call(request)
        response.headers["x-oauth-scopes"] = ",".join(self.granted)
        return response


class Discord(DiscordSimulator):
    servers = 1
    endpoint = None

    def routes(self, app):
        app.router.add_get("/api/v10/users/@me/guilds", self._servers)
        super().routes(app)

    async def _servers(self, request):
        return web.json_response([{"id": "1"}] * self.servers)

    async def _get_application(self, arguments):
        extra = {"interactions_endpoint_url": self.endpoint}
        return await super()._get_application(arguments) | extra


class Telegram(TelegramSimulator):
    private = False
    foreign_webhook = ""
    has_rival = False

    def __init__(self):
        super().__init__()
        self.polls = []

    def routes(self, app):
        app.router.add_post("/bot{token}/getWebhookInfo", self._describe_webhook)
        super().routes(app)

    async def _describe_webhook(self, request):
        return web.json_response({"ok": True, "result": {"url": self.foreign_webhook}})

    async def _get_me(self, arguments):
        return await super()._get_me(arguments) | {"can_read_all_group_messages": not self.private}

    async def _get_updates(self, request, arguments):
        self.polls.append(arguments)
        if self.has_rival:
            raise refuse(409, "Conflict: terminated by other getUpdates request", violation=False)
        return await super()._get_updates(request, arguments)
