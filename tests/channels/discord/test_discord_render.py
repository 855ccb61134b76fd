import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.discord.render import BREAK, render
from tests.support.ports import saying
from turngate.chat import Outgoing
from turngate.markdown import Passage, Span
from turngate.testing.discord.markup import Reader

PIECES = [
    *"*_~`|\\[]<>#-:.()",
    *("**", "~~", "```", "||", " ", "a", "b", "1. ", "- ", "> ", "# ", "-# ", ":smile:", "<@1>"),
    *("https://", "https://example.com/a_b_", "🎉"),
]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
SPANS = st.lists(st.builds(Span, TEXT, *[st.booleans()] * 4), min_size=1, max_size=4)


def shown(message):
    return Reader(lambda _: None).read(render(message))


@given(SPANS, st.sampled_from(["paragraph", "heading"]), st.booleans())
@settings(max_examples=500, derandomize=True, deadline=None)
def test_styled_text_shows_exactly_as_written(spans, kind, quoted):
    passage = Passage((Span("<"), *spans, Span(">")), kind, quoted=quoted)
    assert shown(Outgoing((passage,))) == passage.text


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("**a**_b_", "ab"),
        ("``a`b``", "a`b"),
        ("**`a**b`**", "a**b"),
        ("# C#", "C#"),
        ("one\ntwo\n===", "one\ntwo"),
        ("a:b:c at 1:100:2 :smile:", "a:b:c at 1:100:2 :smile:"),
        ("\\- a\n\\> b\n\\# c", "- a\n> b\n# c"),
        ("https://example.com/a_b_c\\*2", "https://example.com/a_b_c*2"),
        ("[my_file.py](https://example.com)", "my_file.py"),
        ("[a\\*b](https://example.com)", "a*b (https://example.com)"),
        ("[Go 🎉](https://example.com)", "Go 🎉 (https://example.com)"),
        ("[https://a.com](https://b.com)", "https://a.com (https://b.com)"),
        ("[Mail](mailto:a_b@example.com)", "Mail (a_b@example.com)"),
        ("> ```\n> a\n>\n> b\n> ```", "a\n\nb"),
    ],
)
def test_no_markup_is_left_showing(markdown, text):
    assert shown(saying(markdown)) == text


@pytest.mark.parametrize(
    ("markdown", "source"),
    [
        ("See https://example.com/A_(b_c).", "See <https://example.com/A_(b_c)>."),
        ("(https://example.com/a_b)", "(<https://example.com/a_b>)"),
        ("[a](<https://example.com/b)>)", "[a](<https://example.com/b%29>)"),
        ("**a**_b_", f"**a**{BREAK}*b*"),
        ("- # Title", "- **Title**"),
    ],
)
def test_links_and_styles_end_where_they_should(markdown, source):
    assert render(saying(markdown)) == source
