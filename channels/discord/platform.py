"""The chat port for Discord. A post's id is "channel/message"."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import discord
from discord.http import Route

from channels.discord import files, history, parts, render
from channels.discord.client import Client
from channels.discord.errors import THREAD_ARCHIVED, translated
from channels.discord.threads import Threads
from turngate.blocks import SetupError, setting
from turngate.chat import (
    Action,
    Address,
    Attachment,
    Budget,
    ChatError,
    CommandSpec,
    Inbound,
    Inbox,
    Outgoing,
    Remark,
    Upload,
)
from turngate.proxies import proxy_for

BAD_TOKEN_CLOSE = 4004
TYPING_SECONDS = 10  # from the Channel reference

# Calls a second, and a burst. A route's limit comes in headers, which the library obeys; keeping
# to the usual 5 in 5 seconds stops previews from using it up. The limit in all is 50 a second,
# of which a few are left for opening threads.
ROUTE_RATE, BOT_RATE = (0.59, 3), (35, 10)
DOWNLOAD_RATE = (5, 20)  # from another host, with no published limit


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = setting(env="DISCORD_BOT_TOKEN", secret=True)
    api_url: str = "https://discord.com/api/v10"


class Discord:
    weigh = staticmethod(render.weigh)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._current: Client | None = None
        self._threads = Threads()
        self._direct_chats = history.DirectChats()

    @property
    def _client(self) -> Client:
        if not (self._current and self._current.user):
            raise ChatError("not connected", "unavailable")
        return self._current

    @cached_property
    def _proxy(self) -> str | None:
        return proxy_for(self._settings.api_url)

    async def listen(self, inbox: Inbox) -> None:
        Route.BASE = self._settings.api_url.rstrip("/")
        try:
            async with Client(inbox, self._proxy) as self._current:
                with translated():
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
        if action == "download":
            return (Budget("download", *DOWNLOAD_RATE),)
        route = "post" if action == "upload" else action
        return Budget(f"{route}/{address.id}", *ROUTE_RATE), Budget("bot", *BOT_RATE)

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        content = render.render(message)
        with translated():
            channel = await self._channel(address)
            sent = await channel.send(
                content,
                nonce=tag,
                view=parts.buttons(message),  # type: ignore[arg-type]
                suppress_embeds=True,
                silent=message.silent,
                allowed_mentions=parts.mentions(message),
            )
        post_id = f"{channel.id}/{sent.id}"
        if sent.content.strip() != content.strip():  # the nonce matched a preview of this post
            await self.edit(address, post_id, message)
        return post_id

    async def edit(self, address: Address, post_id: str, message: Outgoing) -> None:
        channel_id, message_id = post_id.split("/")
        # A partial message's own `edit` cannot keep link previews off.
        parameters = discord.http.handle_message_parameters(
            render.render(message),
            view=parts.buttons(message),
            allowed_mentions=parts.mentions(message),
            flags=discord.MessageFlags(suppress_embeds=True),
        )
        http = self._client.http
        with translated():
            try:
                await http.edit_message(channel_id, message_id, params=parameters)
            except discord.HTTPException as error:
                if error.code != THREAD_ARCHIVED:
                    raise
                await http.edit_channel(channel_id, archived=False)  # as a post does by itself
                await http.edit_message(channel_id, message_id, params=parameters)

    async def delete(self, address: Address, post_id: str) -> None:
        channel_id, message_id = post_id.split("/")
        with translated():
            await self._client.http.delete_message(channel_id, message_id)

    async def download(self, attachment: Attachment) -> bytes:
        return await files.download(self._client, attachment)

    async def upload(self, address: Address, file: Upload, tag: str) -> str:
        attached = discord.File(BytesIO(file.data), " ".join(file.name.split()))  # for a header
        with translated():
            channel = await self._channel(address)
            sent = await channel.send(file=attached, nonce=tag)
        return f"{channel.id}/{sent.id}"

    async def show_working(self, address: Address, message_id: str) -> float:
        with translated():
            await (await self._channel(address)).typing()
        return TYPING_SECONDS

    async def clear_working(self, address: Address, message_id: str) -> None:
        """Typing ends by itself."""

    async def register(self, commands: Sequence[CommandSpec]) -> None:
        """Commands that are unchanged do not count towards the daily limit on new ones."""
        client, menu = self._client, [parts.slash_command(command) for command in commands]
        assert client.application_id
        with translated():
            await client.http.bulk_upsert_global_commands(client.application_id, menu)

    async def find(self, address: Address, tag: str, previous: str, since: float) -> str | None:
        """History shows no nonce. But we post one at a time, so any later post of ours is it."""
        with translated():
            channel = await self._channel(address)
            if channel.id != int(address.id):  # one that other conversations share
                return None
            after = int(previous.partition("/")[2] or 0)
            found = await history.own_post(self._client, channel.id, since, after)
        return f"{channel.id}/{found}" if found else None

    async def rooms(self, since: float, people: Collection[str]) -> Sequence[Address]:
        client = await self._ready_client()
        with translated():
            direct = await self._direct_chats.active(client, since, people)
        return [*direct, *history.active_channels(client, since)]

    async def missed(self, address: Address, since: float) -> Sequence[Inbound]:
        is_known = address.direct or self._client.get_channel(int(address.id))
        with translated():
            client = self._client if is_known else await self._ready_client()
            return await history.missed(client, int(address.id), since)

    async def remarks(self, address: Address, since: float, before: str) -> Sequence[Remark]:
        if before == address.id:  # the thread begins with it, and may not be open yet
            return ()
        with translated():
            return await history.remarks(self._client, address, since, int(before))

    async def direct(self, user_id: str) -> Address:
        with translated():
            chat = await self._client.http.start_private_message(user_id)
        return Address(str(chat["id"]), direct=True)

    async def is_member(self, group_id: str, user_id: str) -> bool:
        """Of a role, in whichever server has it."""
        client = await self._ready_client()
        for guild in client.guilds:
            if group_id.isdecimal() and guild.get_role(int(group_id)):
                with translated(), suppress(discord.NotFound):
                    return group_id in (await client.http.get_member(guild.id, user_id))["roles"]
        return False

    async def close(self) -> None:
        """The client closes when `listen` ends."""

    async def _channel(self, address: Address) -> discord.PartialMessageable:
        client = self._client
        return client.get_partial_messageable(await self._threads.channel(client, address))

    async def _ready_client(self) -> Client:
        """Once it knows every server's channels."""
        client = self._client
        await client.wait_until_ready()
        return client
