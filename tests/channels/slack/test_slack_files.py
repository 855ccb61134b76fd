from dataclasses import replace

import pytest
from aiohttp import web

from channels.slack import files
from turngate import transfers
from turngate.chat import ChatError, Upload
from turngate.testing.loopback import LoopbackServer


class Elsewhere(LoopbackServer):
    """Another host, which answers every request with a redirect to itself."""

    visits = 0

    def routes(self, app):
        async def redirect(request):
            self.visits += 1
            raise web.HTTPFound("/again")

        app.router.add_get("/{path}", redirect)


@pytest.fixture
async def attachment(bot, slack):
    heard = await bot.hears(slack.direct(), files={"my page.html": b"<html>mine</html>"})
    return heard.attachments[0]


async def failure(call):
    with pytest.raises(ChatError) as raised:
        await call
    return raised.value


async def test_a_file_can_be_downloaded_after_a_restart(bot, attachment):
    assert (attachment.name, attachment.media_type) == ("my page.html", "text/html")
    await bot.restart()
    assert await bot.port.download(attachment) == b"<html>mine</html>"


async def test_a_file_that_came_as_a_bare_id_is_looked_up(bot, attachment):
    file = {"id": attachment.reference.split("/")[-2], "file_access": "check_file_info"}
    (heard,) = await bot.gets(user="U1", subtype="file_share", files=[file])
    assert await bot.port.download(heard.attachments[0]) == b"<html>mine</html>"


async def test_the_sign_in_page_is_not_taken_for_the_file(bot, slack, attachment):
    slack.scopes.remove("files:read")
    error = await failure(bot.port.download(attachment))
    assert error.kind == "rejected" and "files:read" in str(error)


async def test_a_file_that_is_larger_than_it_said_is_cut_off(bot, attachment, monkeypatch):
    monkeypatch.setattr(transfers, "MAX_DOWNLOAD_BYTES", 5)
    assert (await failure(bot.port.download(replace(attachment, size=0)))).kind == "rejected"


@pytest.mark.parametrize("fault", ["outage", "lost_response", "rate_limit"])
async def test_a_failed_download_may_be_tried_again(bot, slack, attachment, fault):
    slack.fail("download", fault, times=None)
    assert (await failure(bot.port.download(attachment))).kind == "unavailable"


async def test_the_token_goes_to_no_other_host(bot, attachment):
    async with Elsewhere() as other:
        for reference in (f"{other.url}/file", "not an address", ""):
            error = await failure(bot.port.download(replace(attachment, reference=reference)))
            assert error.kind == "rejected"
    assert other.visits == 0


async def test_a_redirect_is_not_followed(bot, attachment, monkeypatch):
    async with Elsewhere() as host:
        monkeypatch.setattr(files, "FILE_HOST", host.url)
        await bot.restart()
        error = await failure(bot.port.download(replace(attachment, reference=f"{host.url}/file")))
    assert (error.kind, host.visits) == ("rejected", 1)


async def test_an_upload_lands_in_its_thread(bot, slack, room, asked):
    assert await bot.port.upload(asked.address, Upload("chart.png", b"\x89PNG"), "tag") == ""
    assert [post.files for post in slack.posts(room)] == [{"chart.png": b"\x89PNG"}]


async def test_an_upload_without_its_scope_is_rejected_by_name(bot, slack, asked):
    slack.scopes.remove("files:write")
    error = await failure(bot.port.upload(asked.address, Upload("a", b"a"), "tag"))
    assert error.kind == "rejected" and "files:write" in str(error)


async def test_an_empty_file_is_rejected(bot, asked):
    assert (await failure(bot.port.upload(asked.address, Upload("a", b""), "t"))).kind == "rejected"


async def test_an_upload_whose_response_was_lost_is_in_doubt(bot, slack, asked):
    slack.fail("upload", "lost_response")
    assert (
        await failure(bot.port.upload(asked.address, Upload("a", b"a"), "t"))
    ).kind == "ambiguous"
    assert len(slack.posts()) == 1
