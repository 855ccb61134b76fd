"""discord.py's errors in the contract's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import aiohttp
import discord

from turngate.chat import ChatError

# From the reference of error codes.
UNKNOWN_MESSAGE, DIRECT_CHATS_TOO_FAST, THREAD_ARCHIVED = 10008, 40003, 50083
THREAD_EXISTS, THREAD_LOCKED = 160004, 160005
BAN_SECONDS = 60  # the wait after a 429 that states none


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except discord.RateLimited as error:
        raise ChatError(str(error), "unavailable", error.retry_after) from None
    except discord.HTTPException as error:
        failure = partial(ChatError, str(error))
        if error.status >= 500:
            raise failure("ambiguous") from None
        if error.status == 429:
            wait = float(error.response.headers.get("Retry-After", BAN_SECONDS))
            raise failure("unavailable", wait) from None
        if error.code == UNKNOWN_MESSAGE:
            raise failure("missing") from None
        closed = error.status in (401, 403, 404) or error.code == THREAD_LOCKED
        raise failure("unreachable" if closed else "rejected") from None
    except aiohttp.ClientHttpProxyError as error:  # whose own message holds the proxy's password
        raise ChatError(f"the proxy answered {error.status}", "unavailable") from None
    except aiohttp.ClientConnectorError as error:
        raise ChatError(str(error), "unavailable") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ChatError(str(error) or type(error).__name__, "ambiguous") from None
