"""The chat port for Slack."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import partial

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from channels.slack import bolt, budgets, ids, render, socket
from channels.slack.api import BAD_TOKEN, Api, Json, Refused, checked
from channels.slack.events import Events
from channels.slack.files import Files
from channels.slack.history import History, metadata
from channels.slack.people import People
from channels.slack.receipts import Receipts
from channels.slack.request_urls import RequestUrls
from channels.slack.streams import Streams
from channels.slack.webhook import Receiver, Webhook
from turngate.blocks import SetupError, setting
from turngate.chat import Action, Address, Budget, Inbox, Outgoing, Preview
from turngate.tasks import Tasks
from turngate.webhooks import wants_webhook


@dataclass(frozen=True, slots=True)
class Settings:
    bot_token: str = setting(env="SLACK_BOT_TOKEN", secret=True)
    app_token: str = setting("", env="SLACK_APP_TOKEN", secret=True)
    api_url: str = "https://slack.com/api/"
    transport: str = "socket"
    signing_secret: str = setting("", env="SLACK_SIGNING_SECRET", secret=True)
    app_id: str = ""  # with the next, lets turngate set the app's request URLs
    config_refresh_token: str = setting("", env="SLACK_CONFIG_REFRESH_TOKEN", secret=True)

    @property
    def uses_webhook(self) -> bool:
        return wants_webhook(self.transport, "socket")

    def __post_init__(self) -> None:
        if self.uses_webhook:
            if not self.signing_secret:
                raise ValueError(
                    "a webhook needs `signing_secret`, from your app's “Basic Information” page."
                )
            if self.config_refresh_token and not self.app_id:
                raise ValueError("`config_refresh_token` needs `app_id`.")
        elif not self.app_token:
            raise ValueError("`app_token` is missing. Set it, or SLACK_APP_TOKEN.")
        if self.bot_token.startswith("xapp-") or not (
            self.uses_webhook or self.app_token.startswith("xapp-")
        ):
            raise ValueError("`bot_token` begins with xoxb- and `app_token` with xapp-.")
        if not self.api_url.startswith(("https://", "http://")):
            raise ValueError("`api_url` begins with https://.")


class Slack:
    weigh = staticmethod(render.weigh)

    def __init__(self, settings: Settings) -> None:
        self._app_token = settings.app_token
        self._api = api = Api(settings.bot_token, settings.api_url)
        self._people = people = People(api)
        self._events = Events(api, people)
        self._receipts = Receipts(api)
        self._streams = Streams(api, people, self._receipts)
        self._tasks = Tasks()
        self._request_urls = (
            RequestUrls(api, settings.app_id.strip(), settings.config_refresh_token, self._tasks)
            if settings.config_refresh_token
            else None
        )
        self._webhook = webhook = Webhook(settings.signing_secret, self._request_urls)

        # The optional parts of the contract
        history, files = History(api, self._events, people), Files(api)
        self.find, self.rooms = history.find, history.rooms
        self.missed, self.remarks = history.missed, history.remarks
        self.download, self.upload = files.download, files.upload
        self.show_working, self.clear_working = self._receipts.show, self._receipts.clear
        self.can_stream = self._streams.can_stream
        self.name, self.direct, self.is_member = people.name, people.direct, people.is_member
        self.uses_webhook = settings.uses_webhook
        self.take, self.publish, self.withdraw = webhook.take, webhook.publish, webhook.withdraw

    async def listen(self, inbox: Inbox) -> None:
        api = self._api
        me = await _log_in(api.web.auth_test(), "bot_token", "OAuth & Permissions")
        api.user_id, api.team_id = me["user_id"], me["team_id"]
        app = bolt.bolt_app(
            api,
            me,
            on_event=partial(self._hear, inbox),
            on_press=partial(self._press, inbox),
            on_command=lambda command: inbox.receive(self._events.command(command)),
        )

        async def dial() -> socket.Link:
            opening = api.web.apps_connections_open(app_token=self._app_token)
            url = (await _log_in(opening, "app_token", "Basic Information"))["url"]
            return await socket.Link.open(api, url, app, self._tasks)

        connected = partial(inbox.connected, f"@{me['user']} in {me['team']}")
        if self.uses_webhook:
            await self._webhook.listening.lend(Receiver(app, connected, inbox.disconnected))
        else:
            await socket.stay_connected(dial, connected)

    async def _hear(self, inbox: Inbox, event: Json) -> None:
        if message := self._events.event(event):
            await inbox.receive(message)
            if event["type"] == "agent_session_stopped":
                self._tasks.spawn(self._receipts.release(message.address))

    async def _press(self, inbox: Inbox, press: Json) -> None:
        presser = self._people.person(press["user"]["id"], press["user"].get("username"))
        if told := await inbox.press(press["actions"][0]["action_id"], presser):
            self._tasks.spawn(self._whisper(press, told))

    async def _whisper(self, press: Json, text: str) -> None:
        whispering = self._api.web.chat_postEphemeral(
            channel=press["channel"]["id"],
            user=press["user"]["id"],
            thread_ts=press.get("message", {}).get("thread_ts"),
            text=render.literal(text),
        )
        await checked(whispering)

    def budgets(self, action: Action, address: Address) -> Sequence[Budget]:
        match action:
            case "post":
                return (budgets.posting(ids.channel(address)),)
            case "upload":
                return (budgets.posting(ids.channel(address)), budgets.BY_ACTION[action])
            case "receipt" if self._receipts.uses_status(address):
                return (budgets.STATUS,)
            case "restream" if not self._streams.is_open(address):
                return (budgets.BY_ACTION["edit"],)
        return (budgets.BY_ACTION[action],)

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        posting = self._api.web.chat_postMessage(
            channel=ids.channel(address),
            thread_ts=ids.thread(address),
            metadata=metadata(tag),
            unfurl_links=False,
            unfurl_media=False,
            **render.render(message),
        )
        return str((await checked(posting))["ts"])

    async def stream(self, address: Address, post_id: str, preview: Preview) -> str:
        if not post_id:
            return await self._streams.start(address, preview)
        if ids.is_stream(post_id):
            await self._streams.update(address, ids.ts(post_id), preview)
        else:  # it began as a post, while no stream was to be had
            await self.edit(address, post_id, preview.message)
        return post_id

    async def edit(self, address: Address, post_id: str, message: Outgoing) -> None:
        if ids.is_stream(post_id):
            await self._streams.edit(address, ids.ts(post_id), message)
        else:
            channel, content = ids.channel(address), render.render(message)
            await checked(self._api.web.chat_update(channel=channel, ts=post_id, **content))

    async def delete(self, address: Address, post_id: str) -> None:
        if ids.is_stream(post_id):
            await self._streams.delete(address, ids.ts(post_id))
        else:
            await checked(self._api.web.chat_delete(channel=ids.channel(address), ts=post_id))

    async def close(self) -> None:
        if self._request_urls:
            await self._request_urls.settle()
        await self._tasks.close()
        await self._api.http.close()


async def _log_in(call: Awaitable[AsyncSlackResponse], key: str, page: str) -> Json:
    try:
        return await checked(call)
    except Refused as error:
        if error.code not in BAD_TOKEN | {"missing_scope"}:
            raise
        raise SetupError(
            f"Slack does not accept `{key}` ({error}). Copy it again from your app's “{page}” page."
        ) from None
