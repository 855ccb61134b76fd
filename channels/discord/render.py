"""Discord's Markdown, written afresh from the parsed text so that all else is escaped.

It is not CommonMark. A style ends at the first mark that fits, even inside code; a bare address
runs to the next space; and a backslash escapes nothing in code, an address or a link's label.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from turngate.chat import Outgoing, utf16_length
from turngate.markdown import Passage, Span

MAX_UNITS = 2000
BREAK = "\u200b"  # invisible; it parts marks that would run together
MARKS = "*~`"

_URL_PART = r"[\w\-.:/?#@!$&'+,;=%]|~(?!~)|\([\w\-.,%]*\)"
SPECIAL = re.compile(
    rf"(?P<url>https?://(?:{_URL_PART})+(?<![.,:;!?'~]))"  # less the sentence's punctuation
    r"|[\\*_~`|\[\]<]"
    r"|:(?=//|[\w+-]+:)"  # which begins what is left of an address, or an :emoji:
    r"|^ *(?:[>#+-]|\d+\.(?= |$))"
)
# Discord shows a link as raw markup if its label holds an address, an emoji or a mention.
UNFIT_LABEL = re.compile(
    r"[\\*~`|\[\]<@\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]|\b_|_\b|://|:[\w+-]+:"
)


def weigh(passage: Passage) -> float:
    return utf16_length(passage.gap + _passage(passage)) / MAX_UNITS


def render(message: Outgoing) -> str:
    text = "".join(passage.gap + _passage(passage) for passage in message.document).lstrip("\n")
    mentions = " ".join(f"<@{who.id}>" for who in message.mentions)
    return f"{mentions}\n{text}" if mentions else text


def inline_code(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    parted = re.sub("`(?=`)", f"`{BREAK}", text)
    core = text.strip(" ")  # Discord drops one space from an end that has a backtick
    return f"``{' ' * core.startswith('`')}{parted}{' ' * core.endswith('`')}``"


def _passage(passage: Passage) -> str:
    indent = "   " * (passage.depth - 1)
    marker = "-" if passage.marker == "•" else passage.marker
    if passage.kind == "code":
        code = re.sub("(?<=``)(?=`)", BREAK, passage.text) if passage.text.strip("\n") else BREAK
        text = f"{indent}{marker}\n" * bool(marker) + f"```{passage.language}\n{code}\n```"
    elif passage.kind == "heading" and not passage.depth:
        lines = _prose(passage.spans).split("\n")  # a closing # would be dropped, as from "C#"
        text = "\n".join(f"### {line}{BREAK * line.endswith('#')}" for line in lines if line)
    elif passage.depth:
        bold = passage.kind == "heading"  # which a list cannot hold
        spans = (replace(span, bold=True) for span in passage.spans) if bold else passage.spans
        text = f"{indent}{marker or ' '} {_prose(spans)}"
    else:
        text = _prose(passage.spans)
    return re.sub("^", "> ", text, flags=re.MULTILINE) if passage.quoted else text


def _prose(spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    for span in spans:
        if piece := "\n".join(_run(span, line) for line in span.text.split("\n")):
            pieces += [BREAK, piece] if pieces and _run_together(pieces[-1], piece) else [piece]
    return "".join(pieces)


def _run_together(left: str, right: str) -> bool:
    return left[-1] in MARKS and right[0] in MARKS


def _run(span: Span, text: str) -> str:
    """One line of a span. A style's marks must touch the text that they enclose."""
    if not (core := text.strip()):
        return text
    before, _, after = ("", "", "") if span.code else text.partition(core)
    body = inline_code(text) if span.code else SPECIAL.sub(_escape, core)
    if span.url:
        body = _link(span, core, body)
    marks = "~~" * span.strike + "**" * span.bold + "*" * span.italic
    if span.code and re.search(r"[*~\\]", text):  # which would end the style early, or late
        marks = ""
    closing = BREAK * (span.strike and body.endswith("~")) + marks[::-1]
    return f"{before}{marks}{body}{closing}{after}"


def _link(span: Span, label: str, escaped: str) -> str:
    """Where the label cannot carry the link, the address follows it."""
    if span.url.startswith("mailto:"):
        address = span.url.removeprefix("mailto:")
        return escaped if address in label else f"{escaped} ({SPECIAL.sub(_escape, address)})"
    target = re.sub(r"[()*<>\\]|~(?=~)", lambda found: f"%{ord(found[0]):X}", span.url)
    if label == span.url:
        return f"<{target}>" if label == target else escaped
    if UNFIT_LABEL.search(label):
        return f"{escaped} (<{target}>)"
    return f"[{escaped if span.code else label}](<{target}>)"


def _escape(found: re.Match[str]) -> str:
    return f"<{found[0]}>" if found["url"] else f"{found[0][:-1]}\\{found[0][-1]}"
