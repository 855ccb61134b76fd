"""What every request passes, and what every response carries."""

import logging
import re

from aiohttp import web
from aiohttp.typedefs import Handler

from turngate.stores import StoreError

# With any port, since `ssh -L` may forward from another.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

log = logging.getLogger(__name__)


def install(app: web.Application) -> None:
    app.middlewares.extend([_check_host, _report_store_errors])
    app.on_response_prepare.append(_add_headers)


@web.middleware
async def _check_host(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A site that points its own name at 127.0.0.1 still sends that name."""
    if not OWN_HOST.fullmatch(request.headers.get("Host", "")):
        raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
    return await handler(request)


@web.middleware
async def _report_store_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StoreError as error:
        log.error("web: the store failed: %s", error)
        raise web.HTTPServiceUnavailable(
            text="The gateway cannot store anything right now. Its log has the cause."
        ) from None


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
