"""Parsing JavaScript, and the questions that its syntax alone answers."""

import re
from collections.abc import Iterator
from functools import lru_cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Point

_JAVASCRIPT = Language(tree_sitter_javascript.language())
MAX_DEPTH = 150

_CHUNK = 1024  # bytes
_PASSES = 10

FUNCTION_DECLARATIONS = ("function_declaration", "generator_function_declaration")
SHORT_CIRCUITS = ("&&", "||", "??")
# A call whose callback waits for the user or for a server.
_WAITING = re.compile(
    r"""(?:click|change|submit|hover|then)\(
        | (?:addEventListener|on)\(\s*(["'])(?!load|DOM|ready|pageshow)[\w:. -]+\1\s*,""",
    re.VERBOSE,
)
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_BRANCHES = ("if_statement", "ternary_expression", "switch_statement", "catch_clause")
_CALLBACKS = ("function_expression", "arrow_function")
_HOLDS_STATEMENTS = ("_statement", "_clause", "statement_block", "switch_body", "_case", "_default")

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|([0-7]{1,3})|(\r\n|.))", re.S
)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\n": "", "\r": "", "\r\n": ""}


@lru_cache(maxsize=8)  # Triage parses a script just before the interpreter does.
def parse(source: str) -> Node | None:
    """The program, or None if it has a syntax error: a browser then runs none of it."""
    code = source.encode(errors="replace")
    reads_left = _PASSES * (len(code) // _CHUNK + _PASSES)

    def read(offset: int, _: Point) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return code[offset : offset + _CHUNK] if reads_left > 0 else b""

    # Some inputs make the parser scan ahead from every character, which takes many seconds. Feeding it
    # in chunks bounds that work without a clock.
    parser = Parser(_JAVASCRIPT)
    tree = parser.parse(read)
    if reads_left <= 0 or tree.root_node.has_error:
        return None
    # This reuses the tree, and lets its nodes find their text without `read`.
    program = parser.parse(code, tree).root_node
    return None if any(node.type == "return_statement" for node in statements_in(program)) else program


def text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def children(node: Node) -> list[Node]:
    """The named children, less comments."""
    return [child for child in node.named_children if not child.is_extra]


def field(node: Node, name: str) -> Node:
    """A child that the grammar guarantees."""
    child = node.child_by_field_name(name)
    assert child is not None
    return child


def is_conditional(program: Node, offset: int) -> bool:
    """Whether the byte at `offset` lies in a branch or a waiting callback, where nothing surely runs."""
    cursor, outer = program.walk(), program
    for _ in range(MAX_DEPTH):
        if cursor.goto_first_child_for_byte(offset) is None or not (node := cursor.node):
            break
        is_short_circuited = cursor.field_name == "right" and outer.children[1].type in SHORT_CIRCUITS
        if node.type in _BRANCHES or is_short_circuited or (node.type in _CALLBACKS and _waits(outer)):
            return True
        outer = node
    return False


def _waits(arguments: Node) -> bool:
    callee = arguments.prev_sibling if arguments.type == "arguments" else None
    method = callee and callee.child_by_field_name("property")
    return bool(method and _WAITING.match(text(method) + text(arguments)))


def statements_in(body: Node) -> Iterator[Node]:
    """The statements of a program or function at any depth, but not those of the functions inside it."""
    pending = list(body.named_children)
    while pending:
        node = pending.pop()
        yield node
        if node.type != "expression_statement" and node.type.endswith(_HOLDS_STATEMENTS):
            pending.extend(node.named_children)


def variables_in(body: Node) -> Iterator[str]:
    """The names that exist from the first line of a program or function: those of `var` and `function`."""
    for node in statements_in(body):
        if node.type == "variable_declaration" or node.type in FUNCTION_DECLARATIONS:
            yield from names_in(node)
        elif node.type == "for_in_statement" and (kind := node.child_by_field_name("kind")):
            yield from names_in(field(node, "left")) if kind.type == "var" else ()


def names_in(node: Node) -> Iterator[str]:
    """The names that a declaration, a parameter list or a destructuring pattern binds."""
    if node.type in _NAMES:
        yield text(node)
    elif target := node.child_by_field_name("name") or node.child_by_field_name("left"):
        yield from names_in(target)
    else:
        for child in node.named_children:
            yield from names_in(child)


def unescape(literal: str) -> str:
    """The characters that the inside of a string literal stands for."""
    if "\\" not in literal:
        return literal
    # The round trip joins the two halves of a character such as "\ud83d\ude00".
    return _ESCAPE.sub(_character, literal).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    if other := escape[5]:
        return _ESCAPED.get(other, other)
    code = int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16)
    return chr(code) if code <= 0x10FFFF else "\ufffd"
