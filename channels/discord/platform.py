"""The chat port for Discord. A post's id is "channel/message"."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import aiohttp
import discord
from discord.http import Route

from channels.discord import render
from channels.discord.client import WRITTEN, Client
from turngate.blocks import SetupError, setting
from turngate.chat import Action, Address, Budget, ChatError, Inbound, Inbox, Outgoing

UNKNOWN_MESSAGE, THREAD_EXISTS, THREAD_LOCKED = 10008, 160004, 160005
BAD_TOKEN_CLOSE = 4004
STYLES = {
    "primary": discord.ButtonStyle.success,
    "danger": discord.ButtonStyle.danger,
    "plain": discord.ButtonStyle.secondary,
}


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = setting(env="DISCORD_BOT_TOKEN", secret=True)
    api_url: str = "https://discord.com/api/v10"


class Discord:
    weigh = staticmethod(render.weigh)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._current: Client | None = None

    @property
    def _client(self) -> Client:
        if not (self._current and self._current.user):
            raise ChatError("not connected", "unavailable")
        return self._current

    async def listen(self, inbox: Inbox) -> None:
        Route.BASE = self._settings.api_url.rstrip("/")
        try:
            async with Client(inbox) as self._current:
                await self._current.start(self._settings.token)
        except discord.PrivilegedIntentsRequired:
            raise SetupError(
                "Turn on “Message Content Intent” on the Bot page of Discord's developer portal."
            ) from None
        except (discord.LoginFailure, discord.ConnectionClosed) as error:
            if getattr(error, "code", BAD_TOKEN_CLOSE) != BAD_TOKEN_CLOSE:
                raise
            raise SetupError(
                "Discord does not accept the token. Reset it in the developer portal."
            ) from None
        finally:
            self._current = None

    def budgets(self, action: Action, address: Address) -> Sequence[Budget]:
        """50 calls a second in all. A route's limit comes in headers, which the library obeys;
        staying under the usual 5 in 5 seconds keeps previews from using it up."""
        return Budget(f"{action}/{address.id}", 0.7, 3), Budget("bot", 35, 15)

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        content = render.render(message)
        with _translated():
            channel = self._client.get_partial_messageable(await self._open(address))
            sent = await channel.send(
                content,
                nonce=tag,
                view=_view(message),  # type: ignore[arg-type]
                suppress_embeds=True,
                allowed_mentions=_mentions(message),
            )
        post_id = f"{channel.id}/{sent.id}"
        if sent.content.strip() != content.strip():  # the nonce matched a preview of this post
            await self.edit(address, post_id, message)
        return post_id

    async def _open(self, address: Address) -> int:
        """The channel to post in. Opening a thread twice is harmless."""
        thread_id, client = int(address.id), self._client
        if address.parent and not client.get_channel(thread_id):
            try:
                await client.http.start_thread_with_message(
                    address.parent, thread_id, name=address.title, auto_archive_duration=10080
                )
            except (discord.Forbidden, discord.NotFound):  # better in the channel than nowhere
                return int(address.parent)
            except discord.HTTPException as error:
                if error.code != THREAD_EXISTS:
                    raise
        return thread_id

    async def edit(self, address: Address, post_id: str, message: Outgoing) -> None:
        channel_id, message_id = map(int, post_id.split("/"))
        # A partial message's own `edit` cannot keep link previews off.
        parameters = discord.http.handle_message_parameters(
            render.render(message),
            view=_view(message),
            allowed_mentions=_mentions(message),
            flags=discord.MessageFlags(suppress_embeds=True),
        )
        with _translated():
            await self._client.http.edit_message(channel_id, message_id, params=parameters)

    async def delete(self, address: Address, post_id: str) -> None:
        channel_id, message_id = map(int, post_id.split("/"))
        with _translated():
            await self._client.http.delete_message(channel_id, message_id)

    async def find(self, address: Address, tag: str, previous: str, since: float) -> str | None:
        """History shows no nonce. But we post one at a time, so any later post of ours is it."""
        after = max(_snowflake(since), int(previous.partition("/")[2] or 0))
        with _translated():
            channel_id = await self._open(address)
            if channel_id != int(address.id):  # a channel that other conversations share
                return None
            channel = self._client.get_partial_messageable(channel_id)
            async for message in channel.history(limit=None, after=discord.Object(after)):
                if message.author == self._client.user and message.type in WRITTEN:
                    return f"{channel_id}/{message.id}"
        return None

    async def rooms(self, since: float) -> Sequence[Address]:
        await self._client.wait_until_ready()
        guilds = self._client.guilds
        places = [
            *(c for g in guilds for c in g.text_channels),
            *(t for g in guilds for t in g.threads),
        ]
        return [Address(str(place.id)) for place in places if not _is_quiet(place, since)]

    async def missed(self, address: Address, since: float) -> Sequence[Inbound]:
        client = self._client
        await client.wait_until_ready()
        with _translated():
            place = await client.place(int(address.id))
            if _is_quiet(place, since):
                return ()
            history = place.history(limit=None, after=discord.Object(_snowflake(since)))
            return [one async for message in history if (one := await client.inbound(message))]

    async def close(self) -> None:
        """The client closes when `listen` ends."""


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except discord.RateLimited as error:
        raise ChatError(str(error), "unavailable", error.retry_after) from None
    except discord.HTTPException as error:
        failure = partial(ChatError, str(error))
        if error.status >= 500:
            raise failure("ambiguous") from None
        if error.status == 429:
            raise failure(
                "unavailable", float(error.response.headers.get("Retry-After", 60))
            ) from None
        if error.code == UNKNOWN_MESSAGE:
            raise failure("missing") from None
        closed = error.status in (401, 403, 404) or error.code == THREAD_LOCKED
        raise failure("unreachable" if closed else "rejected") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ChatError(str(error) or type(error).__name__, "ambiguous") from None


def _view(message: Outgoing) -> discord.ui.View | None:
    if not message.buttons:
        return None
    view = discord.ui.View(timeout=None)
    for button in message.buttons:
        style = STYLES[button.style]
        view.add_item(discord.ui.Button(label=button.label, custom_id=button.id, style=style))
    view.stop()  # or the library would keep it in memory for good
    return view


def _mentions(message: Outgoing) -> discord.AllowedMentions:
    users = [discord.Object(message.mention.id)] if message.mention else False
    return discord.AllowedMentions(everyone=False, roles=False, replied_user=False, users=users)


def _snowflake(moment: float) -> int:
    return discord.utils.time_snowflake(datetime.fromtimestamp(moment, UTC))


def _is_quiet(place: object, since: float) -> bool:
    latest = getattr(place, "last_message_id", None)
    return latest is not None and latest < _snowflake(since)
