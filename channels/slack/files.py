"""Files, both ways."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import aiohttp
from yarl import URL

from channels.slack import ids
from channels.slack.api import Api, Json, Refused, checked
from turngate import transfers
from turngate.chat import Address, Attachment, ChatError, Upload

FILE_HOST = "https://files.slack.com"
API_HOST = "https://slack.com"
NO_ACCESS = (
    "Slack asked for a sign-in instead of sending the file:"
    " add `files:read` to the Slack app and reinstall it"
)


def attachments(message: Json) -> tuple[Attachment, ...]:
    """A file from another organisation comes as a bare id, which `download` looks up."""
    return tuple(
        Attachment(
            file.get("name") or file.get("title") or file["id"],
            file.get("mimetype") or "",
            file.get("size") or 0,
            file.get("url_private") or file["id"],
        )
        for file in message.get("files", [])
        if file.get("mode") != "tombstone"
    )


class Files:
    def __init__(self, api: Api) -> None:
        self._api = api
        # Whoever shares an external file chooses its address, which must not be an API method.
        self._trusted = {FILE_HOST, _origin(api.url)} - {API_HOST}

    async def download(self, attachment: Attachment) -> bytes:
        url = await self._locate(attachment.reference)
        if _origin(url) not in self._trusted:
            raise ChatError("the file is kept outside Slack", "rejected")
        headers = {"Authorization": f"Bearer {self._api.token}"}
        async with self._transfer("GET", url, headers=headers) as response:
            if _asks_to_sign_in(response, attachment):
                raise ChatError(NO_ACCESS, "rejected")
            transfers.check_status(response.status, response.headers)
            return await transfers.collect(response.content.iter_any())

    async def upload(self, address: Address, file: Upload, tag: str) -> str:
        """Slack shares the file a moment later, in a message whose id it does not tell."""
        if not file.data:
            raise ChatError("Slack takes no empty files", "rejected")
        web = self._api.web
        with _unseen():
            slot = await checked(
                web.files_getUploadURLExternal(filename=file.name, length=len(file.data))
            )
        async with self._transfer("POST", slot["upload_url"], data=file.data) as response:
            transfers.check_status(response.status, response.headers)
        sharing = web.files_completeUploadExternal(
            files=[{"id": slot["file_id"], "title": file.name}],
            channel_id=ids.channel(address),
            thread_ts=ids.thread(address),
        )
        await checked(sharing)
        return ""

    async def _locate(self, reference: str) -> str:
        if not reference.isalnum():
            return reference
        with _unseen():
            found = await checked(self._api.web.files_info(file=reference))
        return str(found["file"].get("url_private", ""))

    @asynccontextmanager
    async def _transfer(
        self, method: str, url: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        options |= {
            "proxy": self._api.web.proxy,
            "timeout": aiohttp.ClientTimeout(transfers.TRANSFER_SECONDS),
        }
        try:
            async with self._api.http.request(
                method, url, allow_redirects=False, **options
            ) as response:
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise ChatError(
                f"the transfer failed ({type(error).__name__})", "unavailable"
            ) from None


@contextmanager
def _unseen() -> Iterator[None]:
    """For a call that shows nothing in the chat: it is safe to repeat, and closes no room."""
    try:
        yield
    except ChatError as error:
        if error.kind == "ambiguous":
            error.kind = "unavailable"
        elif isinstance(error, Refused) and error.code == "missing_scope":
            error.kind = "rejected"
        raise


def _origin(url: str) -> str:
    try:
        return str(URL(url).origin())
    except ValueError as error:
        raise ChatError("the file has no address", "rejected") from error


def _asks_to_sign_in(response: aiohttp.ClientResponse, attachment: Attachment) -> bool:
    """A real HTML file comes as a download, or at least in the size that was announced."""
    if response.status != 200:
        return response.status in (302, 401, 403)
    is_file = (
        "Content-Disposition" in response.headers or response.content_length == attachment.size
    )
    return response.content_type == "text/html" and not is_file
