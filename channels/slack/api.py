"""Slack's Web API, with its errors in the contract's terms."""

from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from turngate.chat import ChatError

Json = dict[str, Any]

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


async def checked(call: Awaitable[AsyncSlackResponse]) -> AsyncSlackResponse:
    try:
        return await call
    except SlackApiError as error:
        raise _translate(error.response) from None
    except aiohttp.ClientConnectorError as error:
        raise ChatError(str(error), "unavailable") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ChatError(str(error) or type(error).__name__, "ambiguous") from None


async def paged(
    method: Callable[..., Awaitable[AsyncSlackResponse]], key: str, **arguments: Any
) -> list[Json]:
    items: list[Json] = []
    cursor = None
    while True:
        page = await checked(method(limit=PAGE, cursor=cursor, **arguments))
        items += page[key]
        if not (cursor := page.get("response_metadata", {}).get("next_cursor")):  # type: ignore[call-overload]
            return items


def _translate(response: Any) -> ChatError:
    """A body that is not JSON leaves us aiohttp's response instead of the SDK's."""
    status = getattr(response, "status_code", None) or response.status
    data = getattr(response, "data", None)
    code = data.get("error", "") if isinstance(data, dict) else ""
    if status == 429 or code == "ratelimited":
        return ChatError(
            "ratelimited", "unavailable", float(response.headers.get("Retry-After", 1))
        )
    if status >= 500 or not code or code in AMBIGUOUS:
        return ChatError(code or f"HTTP {status}", "ambiguous")
    if code in MISSING:
        return ChatError(code, "missing")
    return ChatError(code, "unreachable" if code in UNREACHABLE else "rejected")
