import asyncio

import pytest
from playwright.async_api import expect

from channels.web import frames
from channels.web.api import MAX_TEXT_CHARS
from channels.web.logins import LOGINS
from turngate.stores import Write
from turngate.testing.model import Reply


@pytest.fixture
async def chat(site, page):
    await page.goto(str(site.link))
    await expect(page.get_by_text("What shall we do?")).to_be_visible()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def say(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def test_a_newcomer_runs_ls_with_no_model_and_then_starts_afresh(site, chat):
    log = chat.get_by_role("log")
    (site.workspace / "notes.txt").touch()
    assert chat.url == str(site.url)
    await button(chat, "/run ls").click()
    await button(chat, "Allow").click()
    await expect(log).to_contain_text("notes.txt")
    await chat.reload()
    await expect(log).to_contain_text("Allowed by you")
    await expect(log.get_by_role("button")).to_have_count(0)
    await say(chat, "/new")
    await expect(log).to_contain_text("new session")
    await expect(log).not_to_contain_text("notes.txt")


async def test_a_logged_out_page_says_how_to_get_in(site, page):
    advice = page.get_by_text("Log in from your terminal")
    await page.goto(f"{site.url}#stale")
    await expect(page.get_by_text("That link has been used")).to_be_visible()
    await page.goto(str(site.link))
    await expect(button(page, "/help")).to_be_visible()
    await expect(advice).to_be_hidden()
    await site.store.commit([Write(LOGINS, key, None) for key in await site.store.records(LOGINS)])
    await button(page, "/help").click()
    await expect(advice).to_be_visible()
    await page.goto(str(site.link))
    await expect(page.get_by_role("log")).to_contain_text("List the commands")


async def test_a_reply_streams_and_can_be_stopped(model, chat):
    gate, draft = asyncio.Event(), chat.locator("#draft")
    model.script(
        Reply("**One** two three", chunks=2, gate=gate, gate_after=1),
        Reply(reasoning="weighing it up", gate=asyncio.Event(), gate_after=1),
    )
    await say(chat, "count")
    await expect(draft.locator("strong")).to_have_text("One")
    gate.set()
    await expect(chat.get_by_role("log")).to_contain_text("One two three")
    await expect(draft).to_be_empty()
    await say(chat, "think")
    await expect(chat.get_by_text("weighing it up")).to_be_visible()
    await button(chat, "Stop").click()
    await expect(button(chat, "Stop")).to_be_hidden()
    await expect(chat.get_by_text("weighing it up")).to_be_hidden()


async def test_markup_from_anyone_stays_text(model, chat):
    markup, log = "<img src=x onerror=alert(1)><script>alert(1)</script>", chat.get_by_role("log")
    links = "[bad](javascript:alert(1)) [good](https://example.com/)"
    model.script(Reply(f"{markup} {links}", calls=[("shell", {"command": f"echo '{markup}'"})]))
    await say(chat, markup)
    await expect(log.get_by_text(markup)).to_have_count(3)
    await expect(log.locator("img, script")).to_have_count(0)
    await expect(log.get_by_role("link")).to_have_text(["good"])
    await expect(log.get_by_role("link")).to_have_attribute("rel", "noopener noreferrer")


async def test_a_card_and_an_unsent_message_survive_a_restart(site, chat):
    log = chat.get_by_role("log")
    await say(chat, "/run echo $((6 * 7))")
    await expect(button(chat, "Allow")).to_be_visible()
    await site.stop()
    await expect(chat.get_by_text("Reconnecting")).to_be_visible()
    await button(chat, "Allow").click()
    await expect(chat.get_by_text("Press again")).to_be_visible()
    await say(chat, "meanwhile")
    await expect(chat.get_by_text("Not sent yet")).to_be_visible()
    await site.start()
    await expect(button(chat, "Deny and do this instead")).to_be_visible()
    await expect(chat.get_by_text("Reconnecting")).to_be_hidden()
    await button(chat, "Allow").click()
    await expect(log.get_by_text("42", exact=True)).to_be_visible()
    await expect(log.get_by_text("Allowed by you")).to_have_count(2)
    await expect(chat.get_by_text("meanwhile")).to_have_count(1)


async def test_a_message_whose_response_is_lost_runs_once(model, chat):
    async def lose(route):
        await route.fetch()
        await route.abort()

    await chat.route("**/api/messages", lose, times=1)
    await say(chat, "once")
    await expect(chat.get_by_role("log")).to_contain_text("echo: once")
    await expect(chat.locator("#pending")).to_be_empty()
    await expect(chat.get_by_text("once", exact=True)).to_have_count(1)


async def test_only_a_plain_enter_sends_and_a_refused_text_comes_back(chat):
    box = chat.get_by_label("Message")
    await box.fill("one")
    await box.press("Shift+Enter")
    await box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await expect(box).to_have_value("one\n")
    await say(chat, long := "x" * (MAX_TEXT_CHARS + 1))
    await expect(chat.get_by_text("Not sent.")).to_be_visible()
    assert await box.input_value() == long


async def test_a_card_hides_none_of_a_long_command_on_a_phone(chat):
    await chat.set_viewport_size({"width": 320, "height": 600})
    await say(chat, f"/run echo {'x' * 300}{' ' * 300}; echo end")
    fits = "pre => pre.scrollWidth <= pre.clientWidth && pre.scrollHeight <= pre.clientHeight"
    assert await chat.locator(".card pre").evaluate(fits)
    await expect(button(chat, "Allow")).to_be_in_viewport()


async def test_earlier_messages_are_a_click_away(site, owner, page, monkeypatch):
    monkeypatch.setattr(frames, "PAGE_EVENTS", 4)
    for text in ("/help", "/status", "/stop"):
        await owner.say(text)
    log = page.get_by_role("log")
    await page.goto(str(site.link))
    await expect(log).to_contain_text("Nothing is running")
    await expect(log).not_to_contain_text("List the commands")
    await button(page, "Show earlier messages").click()
    await expect(log).to_contain_text("List the commands")
    await expect(log.get_by_text("Nothing is running")).to_have_count(1)


async def test_a_file_is_saved_under_its_name_and_never_opened(site, model, chat):
    (site.workspace / "page.html").write_text(markup := "<script>document.title = 'ran'</script>")
    model.script(Reply(calls=[("send_file", {"path": "page.html"})]))
    await say(chat, "send it")
    async with chat.expect_download() as saving:
        await button(chat, "Download page.html").click()
    download = await saving.value
    assert download.suggested_filename == "page.html"
    assert (await download.path()).read_text() == markup
    assert [page.url for page in chat.context.pages] == [str(site.url)]
    await site.stop()
    await button(chat, "Download page.html").click()
    await expect(chat.get_by_text("Not downloaded")).to_be_visible()


async def test_ten_long_choices_wrap_on_a_phone_and_one_answers(model, chat):
    choices = [str(digit) * 75 for digit in range(10)]
    model.script(Reply(calls=[("ask_user", {"question": "Which?", "choices": choices})]))
    await chat.set_viewport_size({"width": 320, "height": 600})
    await say(chat, "ask me")
    await expect(button(chat, choices[-1])).to_be_visible()
    assert await chat.locator(".card").evaluate("card => card.scrollWidth <= card.clientWidth")
    await button(chat, choices[3]).click()
    await model.until(lambda: len(model.requests) == 2)
    assert choices[3] in model.requests[1].messages[-1][1]
