import pytest

from gateway.text.parsing import parse_now
from gateway.text.splitting import ROOM, split
from turngate.markdown import Passage, Span


def by_length(passage):
    return len(passage.text) / 100 * ROOM


def texts(markdown):
    return [passage.text for passage in parse_now(markdown)]


def pieces(markdown):
    return [passage for part in split(parse_now(markdown), by_length) for passage in part]


def test_styles_nest_and_links_keep_their_address():
    [passage] = parse_now("a **b *c*** `d` [e](https://example.com/x) ~~f~~")
    assert [span for span in passage.spans if span.text.strip()] == [
        Span("a "),
        Span("b ", bold=True),
        Span("c", bold=True, italic=True),
        Span("d", code=True),
        Span("e", url="https://example.com/x"),
        Span("f", strike=True),
    ]


def test_lists_keep_their_numbers_and_depth():
    document = parse_now("Intro\n\n3. a\n   - b\n4. c\n\n> quoted")
    assert [(p.text, p.marker, p.depth, p.tight, p.quoted) for p in document] == [
        ("Intro", "", 0, False, False),
        ("a", "3.", 1, False, False),
        ("b", "•", 2, True, False),
        ("c", "4.", 1, True, False),
        ("quoted", "", 0, False, True),
    ]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("42.", "42."),
        ("<td>a</td><td>b</td> `<b>`", "<td>a</td><td>b</td> <b>"),
        ("[the file](src/app.py)", "the file (src/app.py)"),
        ("[x](javascript:alert(1))", "[x](javascript:alert(1))"),
        ("[ref]: https://example.com", "[ref]: https://example.com"),
        (">" * 500 + " deep", ">" * 500 + " deep"),
        ("Log:\n[ERROR]: timeout", "Log:\n[ERROR]: timeout"),
        ("&nbsp;", "&nbsp;"),
        ("| a | b |\n|-|-|\n| `x|y` | z |", "| a | b |\n|-|-|\n| `x|y` | z |"),
        ("**unclosed", "**unclosed"),
    ],
)
def test_odd_markdown_loses_no_text(markdown, shown):
    assert texts(markdown) == [shown]


def test_sources_and_bare_markers_are_kept():
    assert texts("Sources:\n\n[1]: https://example.com") == ["Sources:", "[1]: https://example.com"]
    assert texts("1. - a") == ["1.", "a"]


def test_a_narrow_table_is_aligned_and_a_wide_one_labelled():
    assert texts("| a | 名前 |\n|-|-|\n| long | x |") == ["a     名前\n----  ----\nlong  x"]
    assert texts(f"| a | b |\n|-|-|\n| {'w' * 50} | x |") == [f"a: {'w' * 50}\nb: x"]


def test_a_cut_falls_between_words():
    assert {word for piece in pieces("abcdefg " * 100) for word in piece.text.split()} == {
        "abcdefg"
    }


def test_a_cut_never_falls_inside_a_character():
    family = "👨\u200d👩\u200d👧"
    assert {piece.text.replace(family, "") for piece in pieces("x" + family * 90)} == {"x", ""}


def test_a_cut_never_falls_inside_a_link():
    found = pieces("w" * 85 + " [a link of some words](https://example.com) end")
    assert found[1] == Passage(
        (Span("a link of some words", url="https://example.com"), Span(" end"))
    )
