"""Discord's Markdown, written afresh from the parsed text so that all else is escaped."""

import re

from turngate.chat import Outgoing, utf16_length
from turngate.markdown import Passage, Span

MAX_UNITS = 2000
BREAK = "\u200b"  # invisible; Discord has no escape inside code
# A bare address must stay as it is, or the link would hold the backslashes.
SPECIAL = re.compile(
    r"(?P<url>https?://[\w\-.~:/?#@!$&'+,;=%]+)|[\\*_~`|\[\]<]|^ *(?:[>#+-]|\d+\.(?= ))",
    re.MULTILINE,
)


def weigh(passage: Passage) -> float:
    return utf16_length(passage.gap + _passage(passage)) / MAX_UNITS


def render(message: Outgoing) -> str:
    text = "".join(passage.gap + _passage(passage) for passage in message.document).lstrip("\n")
    return f"<@{message.mention.id}>\n{text}" if message.mention else text


def _passage(passage: Passage) -> str:
    indent = "   " * (passage.depth - 1)
    marker = "-" if passage.marker == "•" else passage.marker
    if passage.kind == "code":
        code = re.sub("`(?=``)|(?<=``)(?=`)", rf"\g<0>{BREAK}", passage.text)
        text = f"{indent}{marker}\n" * bool(marker) + f"```{passage.language}\n{code}\n```"
    else:
        text = "".join(map(_span, passage.spans))
        if passage.kind == "heading" and not passage.depth:
            text = f"### {text}"
        elif passage.depth:
            text = f"{indent}{marker or ' '} {text}"
    return re.sub("^", "> ", text, flags=re.MULTILINE) if passage.quoted else text


def _span(span: Span) -> str:
    if span.url == span.text:
        return f"<{span.url}>"
    if span.code:
        text = (
            f"`` {span.text.replace('``', f'`{BREAK}`')} ``"
            if "`" in span.text
            else f"`{span.text}`"
        )
        before = after = ""
    else:
        # A style's marks must touch the text that they enclose.
        core = span.text.strip()
        before, _, after = span.text.partition(core) if core else (span.text, "", "")
        text = SPECIAL.sub(_escape, core)
    marks = "~~" * span.strike + "**" * span.bold + "*" * span.italic
    if text and span.url:
        text = f"[{text}](<{span.url}>)"
    return f"{before}{marks}{text}{marks[::-1]}{after}" if text else before


def _escape(found: re.Match[str]) -> str:
    return found["url"] or f"{found[0][:-1]}\\{found[0][-1]}"
