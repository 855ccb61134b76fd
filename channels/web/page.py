"""The page's own files. They hold nothing private, so they need no login."""

from pathlib import Path

from aiohttp import web

FOLDER = Path(__file__).with_name("static")
# Named here because the system's table can be wrong, and a browser refuses a mistyped script.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def routes() -> list[web.RouteDef]:
    return [_route(path) for path in FOLDER.iterdir() if path.suffix in TYPES]


def _route(path: Path) -> web.RouteDef:
    text = path.read_text(encoding="utf-8")

    async def serve(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=TYPES[path.suffix])

    return web.get("/" if path.name == "index.html" else f"/{path.name}", serve)
