"""Files. An upload takes three steps: ask for an address, send the bytes there, share the file."""

from dataclasses import dataclass

from aiohttp import web

from turngate.testing.chat import Content, Json
from turngate.testing.slack.content import refuse
from turngate.testing.slack.workspace import timestamp
from turngate.testing.slack.writing import Writing


@dataclass(slots=True)
class PendingFile:
    name: str
    length: int
    data: bytes | None = None


class Files(Writing):
    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._pending_files: dict[str, PendingFile] = {}

    async def _begin_upload(self, arguments: Json) -> Json:
        file = PendingFile(arguments["filename"], int(arguments["length"]))
        if not file.name or file.length < 1:
            raise refuse("invalid_arguments", "a file needs a name and a length")
        file_id = f"F{self._instant()}"
        self._pending_files[file_id] = file
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    async def _take_bytes(self, request: web.Request) -> web.Response:
        file, data = self._pending_files.get(request.match_info["file"]), await request.read()
        if file is None or len(data) != file.length:
            self.violations.append("upload: these are not the bytes that were announced")
            return web.Response(status=400)
        file.data = data
        return web.Response(text=f"OK - {len(data)}")

    async def _complete_upload(self, arguments: Json) -> Json:
        """The reply does not say which message holds the files."""
        channel, root = self._destination(arguments | {"channel": arguments["channel_id"]})
        shown = Content(previews_links=False)
        for named in arguments["files"]:
            file = self._pending_files.pop(named["id"], None)
            if file is None or file.data is None:
                raise refuse("file_not_found")
            shown.files[file.name] = file.data
        body = {"text": "", "files": [self._keep_file(*file) for file in shown.files.items()]}
        await self._add(channel, root, timestamp(self._instant()), body, shown, arguments)
        return {"files": arguments["files"]}

    async def _file_info(self, arguments: Json) -> Json:
        if arguments["file"] not in self._files:
            raise refuse("file_not_found", violation=False)
        return {"file": self._files[arguments["file"]][0]}

    async def _give_bytes(self, request: web.Request) -> web.Response:
        if request.match_info["file"] not in self._files:
            return web.Response(status=404)
        file, data = self._files[request.match_info["file"]]
        headers = {"Content-Disposition": "attachment"}
        return web.Response(body=data, content_type=file["mimetype"], headers=headers)
