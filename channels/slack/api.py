"""Slack's Web API, with its errors in the contract's terms."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from turngate.chat import ChatError

Json = dict[str, Any]

CALL_SECONDS = 20
PAGE = 200
BAD_TOKEN = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
MISSING = {"message_not_found", "cant_update_message", "edit_window_closed"}
UNREACHABLE = BAD_TOKEN | {
    "channel_not_found",
    "is_archived",
    "messages_tab_disabled",
    "missing_scope",
    "no_permission",
    "not_in_channel",
    "restricted_action",
    "thread_not_found",
}
AMBIGUOUS = {"fatal_error", "internal_error", "request_timeout", "service_unavailable"}
UNAVAILABLE = {"org_login_required", "streaming_state_conflict", "team_added_to_org"}


class Refused(ChatError):
    """Slack said no. `code` is its word for why."""

    def __init__(self, code: str, needed_scope: str = "") -> None:
        advice = f": add `{needed_scope}` to the Slack app and reinstall it" if needed_scope else ""
        super().__init__(code + advice, "rejected")
        self.code = code
        if code in MISSING:
            self.kind = "missing"
        elif code in UNREACHABLE:
            self.kind = "unreachable"
        elif code in UNAVAILABLE:
            self.kind = "unavailable"


class Api:
    """One bot's connection pool and identity."""

    def __init__(self, token: str, url: str) -> None:
        self.token, self.url = token, f"{url.rstrip('/')}/"
        self.user_id = self.team_id = ""  # the bot's own, once it has logged in

    @cached_property
    def http(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(CALL_SECONDS),
        )

    @cached_property
    def web(self) -> AsyncWebClient:
        # Left alone, the SDK repeats a post whose connection dropped, and so may post it twice.
        return AsyncWebClient(self.token, self.url, session=self.http, retry_handlers=[])


async def checked(call: Awaitable[AsyncSlackResponse]) -> Json:
    try:
        reply = (await call).data
    except SlackApiError as error:
        raise _translate(error.response) from None
    except aiohttp.ClientConnectorError as error:
        raise ChatError(str(error), "unavailable") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ChatError(str(error) or type(error).__name__, "ambiguous") from None
    if not isinstance(reply, dict):
        raise ChatError("the reply was not JSON", "ambiguous")
    return reply


async def paged(
    method: Callable[..., Awaitable[AsyncSlackResponse]], key: str, **arguments: Any
) -> list[Json]:
    items: list[Json] = []
    cursor = None
    while True:
        page = await checked(method(limit=PAGE, cursor=cursor, **arguments))
        items += page[key]
        if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
            return items


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.code not in codes:
            raise


def _translate(response: Any) -> ChatError:
    """A body that is not JSON leaves us aiohttp's response instead of the SDK's."""
    status = getattr(response, "status_code", None) or response.status
    data = getattr(response, "data", None)
    body = data if isinstance(data, dict) else {}
    code = body.get("error", "")
    if status == 429 or code in ("ratelimited", "rate_limited"):
        wait = float(response.headers.get("Retry-After", 1))
        return ChatError("ratelimited", "unavailable", wait)
    if status >= 500 or not code or code in AMBIGUOUS:
        return ChatError(code or f"HTTP {status}", "ambiguous")
    return Refused(code, body.get("needed", ""))
