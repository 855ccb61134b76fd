import asyncio
from contextlib import asynccontextmanager

import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from turngate.testing.slack import SlackSimulator

pytestmark = pytest.mark.filterwarnings("ignore:The top-level `text` argument")


@pytest.fixture
async def slack(monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    async with SlackSimulator() as simulator:
        yield simulator


@pytest.fixture
def web(slack):
    settings = slack.settings()
    return AsyncWebClient(settings["bot_token"], settings["api_url"], retry_handlers=[])


@asynccontextmanager
async def listening(slack, web, *, ack=True):
    """Open a socket and yield a function that returns its next envelope."""
    received = asyncio.Queue()

    async def listener(client, request):
        if ack:
            await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        received.put_nowait(request)

    client = SocketModeClient(slack.settings()["app_token"], web_client=web)
    client.socket_mode_request_listeners.append(listener)
    await client.connect()
    await slack.until(lambda: slack.connected)
    try:
        yield lambda: asyncio.wait_for(received.get(), 10)
    finally:
        await client.close()
        await slack.until(lambda: not slack.connected)


def markdown(text):
    return {"type": "markdown", "text": text}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def actions(*labels, value="a1"):
    button = {"type": "button", "action_id": "decide", "value": value}
    elements = [button | {"text": {"type": "plain_text", "text": label}} for label in labels]
    return {"type": "actions", "elements": elements}


async def test_bolt_hears_a_mention_and_a_press(slack, web):
    app = AsyncApp(client=web)

    @app.event("app_mention")
    async def ask(event, say):
        await say("Run?", blocks=[actions("Allow")], thread_ts=event["ts"])

    @app.action("decide")
    async def decide(ack, action, body, client):
        await ack()
        channel, user = body["channel"]["id"], body["user"]["id"]
        await client.chat_postEphemeral(channel=channel, user=user, text=action["value"])

    handler = AsyncSocketModeHandler(app, slack.settings()["app_token"])
    await handler.connect_async()
    room = slack.thread()
    await slack.say(room, "deploy")
    (card,) = await slack.until(lambda: slack.posts(room))
    press = await slack.press(card, "Allow", user="teammate")
    await slack.until(lambda: slack.whispers and slack.acknowledged(press))
    await handler.close_async()
    assert slack.whispers == [(slack.user_id("teammate"), "a1")]
    assert slack.violations == []


async def test_a_mention_is_two_events_in_alternating_order(slack, web):
    async with listening(slack, web) as receive:
        room = slack.thread()
        root = await slack.say(room, "a < b & <https://example.com/?a=1&b=2>.")
        await slack.say(room, "more")
        events = [(await receive()).payload["event"] for _ in range(4)]
    assert [e["type"] for e in events] == ["message", "app_mention", "app_mention", "message"]
    assert events[0]["text"].endswith(
        "> a &lt; b &amp; &lt;<https://example.com/?a=1&amp;b=2>&gt;."
    )
    assert [event.get("thread_ts") for event in events] == [None, None, root, root]


async def test_an_unacknowledged_event_is_retried_on_the_next_socket(slack, web):
    async with listening(slack, web, ack=False) as receive:
        ts = await slack.say(slack.direct(), "hello")
        first = await receive()
    assert not slack.acknowledged(ts)
    async with listening(slack, web) as receive:
        retry = await receive()
        await slack.until(lambda: slack.acknowledged(ts))
        await slack.redeliver(ts)
        repeat = await receive()
    assert first.payload == retry.payload == repeat.payload
    assert (retry.retry_attempt, repeat.retry_attempt) == (1, 2)


async def test_without_retries_only_history_has_a_missed_message(slack, web):
    slack.retries = False
    room = slack.direct()
    await slack.say(room, "missed")
    async with listening(slack, web) as receive:
        await web.chat_postMessage(channel=room.channel, text="echoed")
        assert (await receive()).payload["event"]["text"] == "echoed"
    history = await web.conversations_history(channel=room.channel)
    assert [message["text"] for message in history["messages"]] == ["echoed", "missed"]


async def test_the_sdk_comes_back_after_a_dropped_socket(slack, web):
    async with listening(slack, web) as receive:
        await slack.drop_connection()
        await slack.say(slack.direct(), "in the gap")
        assert (await receive()).payload["event"]["text"] == "in the gap"
    assert slack.calls["apps.connections.open"] == 2


async def test_an_unacknowledged_press_is_a_violation(slack, web):
    slack.press_deadline = 0
    await web.chat_postMessage(channel=slack.direct().channel, blocks=[actions("Allow")])
    async with listening(slack, web, ack=False):
        await slack.press(slack.posts()[0], "Allow")
        await slack.until(lambda: slack.violations)


async def test_every_dialect_is_resolved_to_what_people_see(slack, web):
    owner = slack.user_id("owner")
    literal = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": "<@U9>"}]}
    blocks = [
        markdown(f"**Hi** <@{owner}>\n\n- a\n- b\n\n```py\nx < 1\n```"),
        section("*bold* `a_b_` <https://example.com|a link> &lt;@U8&gt; <!here>"),
        {"type": "rich_text", "elements": [literal]},
    ]
    channel = slack.lobby().channel
    await web.chat_postMessage(
        channel=channel, blocks=blocks, unfurl_links=False, unfurl_media=False
    )
    (post,) = slack.posts(slack.lobby())
    assert post.text == "Hi @owner\n\n• a\n• b\n\nx < 1\n\nbold a_b_ a link <@U8> @here\n\n<@U9>"
    assert post.code == [("py", "x < 1"), ("", "<@U9>")]
    assert post.pings == {owner, "everyone"}
    assert not post.previews_links


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"text": " "}, "no_text"),
        ({"blocks": [markdown("😀" * 3001)] * 2}, "msg_blocks_too_long"),
        ({"blocks": [section("x" * 3001)]}, "invalid_blocks"),
        ({"blocks": [section("x")] * 51}, "invalid_blocks"),
        ({"blocks": [actions()]}, "invalid_blocks"),
        ({"blocks": [actions("Same", "action id")]}, "invalid_blocks"),
        ({"blocks": [actions("x" * 76)]}, "invalid_blocks"),
        ({"blocks": [actions("Allow", value="x" * 2001)]}, "invalid_blocks"),
        ({"blocks": [{"type": "markdown"}]}, "invalid_arguments"),
        ({"metadata": {"event_type": "a.b", "event_payload": {}}}, "invalid_metadata_format"),
        ({"channel": "C404"}, "channel_not_found"),
        ({"thread_ts": "1.000000"}, "invalid_thread_ts"),
    ],
)
async def test_a_bad_message_is_refused_and_noted(slack, web, arguments, error):
    with pytest.raises(SlackApiError, match=error):
        await web.chat_postMessage(**{"channel": slack.lobby().channel, "text": "hi"} | arguments)
    assert len(slack.violations) == 1
    assert slack.posts() == []


async def test_an_update_holds_less_text_and_drops_blocks_that_it_leaves_out(slack, web):
    channel = slack.direct().channel
    posted = await web.chat_postMessage(channel=channel, text="x" * 4001, blocks=[actions("Allow")])
    (post,) = slack.posts()
    with pytest.raises(SlackApiError, match="msg_too_long"):
        await web.chat_update(channel=channel, ts=posted["ts"], text="x" * 4001)
    await web.chat_update(channel=channel, ts=posted["ts"], text="Allowed")
    assert (post.text, post.buttons, post.edits) == ("Allowed", {}, 1)
    await web.chat_delete(channel=channel, ts=posted["ts"])
    assert (await web.conversations_history(channel=channel))["messages"] == []


async def test_replies_are_paged_and_show_metadata_only_on_request(slack, web):
    slack.page_size = 1
    room = slack.thread()
    root = await slack.say(room, "root")
    seen = await slack.say(room, "seen")
    await slack.say(room, "unseen")
    metadata = {"event_type": "sent", "event_payload": {"id": "7"}}
    thread = {"channel": room.channel, "ts": root}
    last = await web.chat_postMessage(
        channel=room.channel, thread_ts=root, text="answer", metadata=metadata
    )

    (summary,) = (await web.conversations_history(channel=room.channel))["messages"]
    assert (summary["reply_count"], summary["latest_reply"]) == (3, last["ts"])
    pages = await web.conversations_replies(**thread, oldest=seen, include_all_metadata=True)
    pages = [page["messages"] async for page in pages]
    assert [page[0]["ts"] for page in pages] == [root, root]
    assert pages[1][1]["metadata"] == metadata
    bare = await web.conversations_replies(**thread, oldest=last["ts"], inclusive=True)
    assert bare["messages"][1]["metadata"] == {"event_type": "sent"}


async def test_the_bot_can_list_its_conversations_and_name_people(slack, web):
    rooms = [slack.lobby(), slack.direct("teammate")]
    listed = await web.users_conversations(types="public_channel,im")
    assert [channel["id"] for channel in listed["channels"]] == [room.channel for room in rooms]
    assert (await web.users_info(user=listed["channels"][1]["user"]))["user"]["name"] == "teammate"


async def test_each_token_works_only_for_its_own_methods(slack, web):
    with pytest.raises(SlackApiError, match="invalid_auth"):
        await web.auth_test(token="xoxb-wrong")
    assert slack.violations == []
    with pytest.raises(SlackApiError, match="not_allowed_token_type"):
        await web.apps_connections_open(app_token=slack.settings()["bot_token"])
    assert len(slack.violations) == 1


async def test_a_burst_of_posts_is_told_how_long_to_wait(slack, web):
    slack.rate_limits = True
    with pytest.raises(SlackApiError, match="ratelimited") as refusal:
        for _ in range(6):
            await web.chat_postMessage(channel=slack.lobby().channel, text="hi")
    assert int(refusal.value.response.headers["Retry-After"]) >= 1
    assert len(slack.posts()) == 5


@pytest.fixture
async def thread(slack):
    room = slack.thread()
    await slack.say(room, "root")
    recipient = {"recipient_user_id": slack.user_id("owner"), "recipient_team_id": "T0SIMULATED"}
    return {"channel": room.channel, "thread_ts": room.thread} | recipient


async def test_a_stream_is_read_as_a_whole_and_blocks_updates_while_open(slack, web, thread):
    started = await web.chat_startStream(**thread, markdown_text="<!he")
    stream = {"channel": thread["channel"], "ts": started["ts"]}
    await web.chat_appendStream(**stream, markdown_text="re> ![](https://a.example/i)")
    assert (slack.posts()[0].pings, slack.unfurled) == ({"everyone"}, ["https://a.example/i"])
    with pytest.raises(SlackApiError, match="streaming_state_conflict"):
        await web.chat_update(**stream, text="done")
    slack.expire_streams()
    with pytest.raises(SlackApiError, match="message_not_in_streaming_state"):
        await web.chat_stopStream(**stream)
    await web.chat_update(**stream, text="done")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"thread_ts": ""}, "invalid_thread_ts"),
        ({"recipient_team_id": None}, "missing_recipient_team_id"),
        ({"recipient_team_id": "T0OTHER"}, "user_not_found"),
        ({"markdown_text": "x" * 12_001}, "msg_too_long"),
    ],
)
async def test_a_bad_stream_is_refused_and_noted(slack, web, thread, arguments, error):
    with pytest.raises(SlackApiError, match=error):
        await web.chat_startStream(**thread | arguments)
    assert (len(slack.violations), slack.posts()) == (1, [])


async def test_the_sdk_can_upload_but_not_share_a_file_without_its_bytes(slack, web):
    channel = slack.direct().channel
    await web.files_upload_v2(channel=channel, filename="a.txt", content=b"abc")
    assert [post.files for post in slack.posts()] == [{"a.txt": b"abc"}]
    slot = await web.files_getUploadURLExternal(filename="b.txt", length=1)
    with pytest.raises(SlackApiError, match="file_not_found"):
        await web.files_completeUploadExternal(files=[{"id": slot["file_id"]}], channel_id=channel)
