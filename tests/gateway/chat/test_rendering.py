"""For any text, each part is one that the platform takes, and together they show all of it."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway.text.parsing import parse_now
from turngate.testing.model import Reply

MARKUP = [
    *("**", "*", "_", "~~", "`", "```", "\n```py\n", "\n```\n", "\n", "\n\n", " ", "\\", "||"),
    *("\n> ", "\n- ", "\n1. ", "\n# ", "\n---\n", "[", "](https://example.com/a_b)", "&amp;"),
    *("\n| a | b |\n|-|-|\n| c | d |\n", "<!channel>", "<@U1>", "@everyone", "@owner", "🎉", "<"),
    *(
        "word",
        "https://example.com/a_b?c=d",
        "x" * 2500,
        "**b** `c` " * 80,
        "👨\u200d👩\u200d👧" * 500,
    ),
]
LETTERS = st.text(st.characters(exclude_categories=["C", "Z"]), max_size=5)
MARKDOWN = st.lists(st.sampled_from(MARKUP) | LETTERS, max_size=25).map(
    lambda p: "".join(p)[:15_000]
)


def is_within(wanted, shown):
    """Platforms add marks of their own, such as bullets, so this allows for more between."""
    rest = iter(shown)
    return all(char in rest for char in wanted if not char.isspace())


@pytest.fixture
def samples():
    drawn = []

    @given(MARKDOWN)
    @settings(max_examples=150, derandomize=True, suppress_health_check=list(HealthCheck))
    def draw(markdown):
        drawn.append(markdown)

    draw()
    return drawn


async def test_any_answer_is_accepted_whole_and_pings_nobody(bot, chat, samples):
    for n, markdown in enumerate(samples):
        room = chat.thread()
        bot.model.script(Reply(answer := f"{markdown}\n\nEND{n}"))
        await chat.say(room, "go")
        await bot.sees(room, f"END{n}")
        wanted = "".join(passage.text for passage in parse_now(answer))
        assert is_within(wanted, "".join(bot.texts(room))), repr(answer)
        assert not any(post.pings for post in chat.posts(room)), repr(answer)
        assert not chat.violations, repr(answer)


async def test_paragraphs_lists_and_tables_keep_their_shape(bot, chat):
    answer = "One.\n\nTwo.\n\n- a\n- b\n\n| x | y |\n|-|-|\n| 1 | 22 |\n\nend"
    bot.model.script(Reply(answer))
    await chat.say(chat.direct(), "go")
    post = await bot.sees(chat.direct(), "end")
    assert post.text.startswith("One.\n\nTwo.\n")
    assert "• a\n• b" in post.text
    assert post.code == [("", "x  y\n-  --\n1  22")]
