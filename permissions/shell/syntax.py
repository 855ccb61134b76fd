"""The commands that are written in shell code, found with tree-sitter.

That parser is made for editors. It forgives, and in places it reads differently from bash. So its
tree is checked against the text, and whatever is not known to be read alike is `unclear`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from permissions.shell.words import Command, Word, unquote

MAX_DEPTH = 60  # of the tree, which is one deeper for each `&&` and about three for each `$(`
MISREAD = "bash may read it differently than our parser does"

_PLAIN = frozenset(
    """
    program list pipeline subshell compound_statement negated_command redirected_statement
    if_statement elif_clause else_clause while_statement do_group case_statement case_item
    command_name concatenation string process_substitution simple_expansion variable_name
    special_variable_name number file_descriptor variable_assignments heredoc_start heredoc_body
    heredoc_content heredoc_end unary_expression binary_expression test_operator
    """.split()  # noqa: SIM905 - rows of related names read better than one name to a line
)
# What the text of each of these must look like, for bash to take it as the parser did.
_SHAPES = {
    kind: re.compile(shape, re.DOTALL)
    for kind, shape in {
        "word": r"""(?:\\[^\n]|[^\s\\'"`$()<>|&;])+""",
        "extglob_pattern": r"[\w*?.-]+",
        "raw_string": r"'[^']*'",
        "ansi_c_string": r"\$'(?:[^'\\]|\\.)*'",
        "string_content": r"""(?:\\.|[^"\\`$]|\$(?![({\[\\]))*""",
        "expansion": r"\s*\$\{\w+\}",  # the other forms can evaluate a variable as code
        "command_substitution": r"\s*\$\((?!\().*",
        "compound_statement": r"\{\s.*",
        "simple_expansion": r"\s*\$(?:\w+|[-*@#?$!])",
        "test_command": r"""\[(?: +(?!-v)(?:[\w./=!-]+|"[\w./ -]*"))+ +\]""",
    }.items()
}
_BLANK = re.compile(rb"(?:[ \t\n]|(?<=[ \t])\\\n)*")
_SAME_LINE = re.compile(rb"(?:[ \t]|\\\n)*")
_HARMLESS_SETTING = re.compile(r"(?:LANG|LC_ALL|TZ|NO_COLOR|CI)=[\w.-]*")
_HARMLESS_REDIRECT = re.compile(r"\d*(?:(?:<|>>?|&>>?) */dev/null|[<>]& *(?:\d|-))")
_HERE_DOCUMENT = re.compile(r"""<<[ ]?(['"]?)(\w+)\1\n(.*\n|)\2""", re.DOTALL)
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


@dataclass(slots=True)
class Syntax:
    commands: list[Command] = field(default_factory=list)
    settings: list[Word] = field(default_factory=list)  # NAME=value
    files: list[Word] = field(default_factory=list)  # that are redirected from or to
    inputs: list[str] = field(default_factory=list)  # here-documents and here-strings
    effect: str = ""  # what it does that its commands do not show
    unclear: str = ""  # why it may hold more commands than these


def parse(code: str) -> Syntax:
    source = code.encode(errors="replace")
    root = Parser(_bash()).parse(source).root_node
    reader = _Reader(source)
    margins = source
    if tops := root.children:
        margins = source[: tops[0].start_byte] + source[tops[-1].end_byte :]
    if root.has_error or "\0" in code or margins.strip(b" \t\n"):
        reader.found.unclear = "it could not be parsed"
    reader.visit(root, 0)
    return reader.found


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.found = Syntax()
        self._source = source
        self._strays: dict[int, list[Node]] = {}  # by the id of the command that they belong to

    def visit(self, node: Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            self._unclear("it is nested too deeply")
            return
        self._check(node)
        self._note(node)
        for child in node.named_children:
            self.visit(child, depth + 1)

    def _check(self, node: Node) -> None:
        if (shape := _SHAPES.get(node.type)) and not shape.fullmatch(self._text(node)):
            self._unclear(MISREAD)
        if node.type in _REDIRECTS and self._source[: node.start_byte].endswith(b"}"):
            self._unclear(MISREAD)  # `{name}>file` sets a variable
        if node.type in ("string", "heredoc_redirect", "heredoc_body"):
            return
        one_line = node.type in ("command", "redirected_statement", *_REDIRECTS)
        for left, right in pairwise(node.children):
            gap = self._source[left.end_byte : right.start_byte]
            if not _BLANK.fullmatch(gap) or (one_line and not _SAME_LINE.fullmatch(gap)):
                self._unclear(MISREAD)

    def _note(self, node: Node) -> None:
        match node.type:
            case "command":
                self._command(node)
            case "declaration_command" | "unset_command" | "test_command":
                self.found.commands.append(tuple(map(unquote, self._text(node).split())))
            case "redirected_statement":
                self._find_strays(node)
            case "file_redirect":
                self._redirect(node)
            case "heredoc_redirect":
                self._here_document(node)
            case "herestring_redirect":
                self.found.inputs += [word.text for word in self._words(node.named_children)]
            case "variable_assignment":
                self._assignment(node)
            case "for_statement":
                self._effect("it sets a variable")
                self.found.settings += [Word(f"{self._text(node.children[1])}=")]
            case "function_definition":
                self._effect("it defines a function")
            case "comment":
                if self._source[node.start_byte - 1 : node.start_byte].strip(b" \t\n;"):
                    self._unclear(MISREAD)
            case kind if kind not in _PLAIN and kind not in _SHAPES:
                self._unclear("it uses syntax that rules cannot follow")

    def _command(self, node: Node) -> None:
        own = [one for one in node.children if one.type not in ("variable_assignment", *_REDIRECTS)]
        if words := tuple(self._words(own + self._strays.pop(node.id, []))):
            self.found.commands.append(words)

    def _words(self, nodes: list[Node]) -> Iterator[Word]:
        """The parser sometimes cuts one word into several nodes."""
        spans: list[tuple[int, int]] = []
        for node in nodes:
            joined = spans and spans[-1][1] == node.start_byte
            spans.append((spans.pop()[0] if joined else node.start_byte, node.end_byte))
        for start, end in spans:
            yield unquote(self._source[start:end].decode(errors="replace"))

    def _find_strays(self, node: Node) -> None:
        """In `git >log push`, the parser gives `push` to the redirection. It belongs to `git`."""
        strays = [word for child in node.children for word in _strays_of(child)]
        owner = node.children[0]
        while owner.type in ("list", "pipeline", "negated_command"):
            owner = owner.children[-1]
        if strays:
            self._strays[owner.id] = strays
            self._unclear(MISREAD)

    def _redirect(self, node: Node) -> None:
        if not _HARMLESS_REDIRECT.fullmatch(self._text(node)):
            self._effect("it redirects to or from a file")
            if ">&" in self._text(node):
                self._unclear("bash expands the name after >& twice")
            self.found.files += self._words(node.children_by_field_name("destination"))

    def _here_document(self, node: Node) -> None:
        self.found.inputs += [self._text(c) for c in node.children if c.type == "heredoc_body"]
        shape = _HERE_DOCUMENT.fullmatch(self._text(node))
        if not shape or self._source[node.end_byte : node.end_byte + 1].strip(b"\n"):
            self._unclear(MISREAD)
            return
        quote, end, body = shape.groups()
        if end in body.split("\n") or (not quote and re.search(r"[$`\\]", body)):
            self._unclear("its here-document may hold commands")

    def _assignment(self, node: Node) -> None:
        if not _HARMLESS_SETTING.fullmatch(text := self._text(node)):
            self._effect("it sets a variable")
            self.found.settings.append(unquote(text))

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _effect(self, what: str) -> None:
        self.found.effect = self.found.effect or what

    def _unclear(self, why: str) -> None:
        self.found.unclear = self.found.unclear or why


def _strays_of(node: Node) -> list[Node]:
    if node.type == "heredoc_redirect":
        return node.children_by_field_name("argument")
    closes = any(child.type in (">&-", "<&-") for child in node.children)
    return node.children_by_field_name("destination")[0 if closes else 1 :]
