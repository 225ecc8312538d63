"""How each kind of expression is read."""

from dataclasses import replace

from tree_sitter import Node

from scrapy_forager.pages.javascript import library, syntax
from scrapy_forager.pages.javascript.certainty import Doubt
from scrapy_forager.pages.javascript.interpreter import Interpreter, Reader
from scrapy_forager.pages.javascript.syntax import children, field, text
from scrapy_forager.pages.javascript.values import (
    EMPTY,
    NULL,
    UNDEFINED,
    UNKNOWN,
    Array,
    BuiltIn,
    Function,
    Object,
    Scope,
    Value,
    join,
)

# Methods whose callback waits for the user, who does nothing.
_LISTENS = ("addEventListener", "attachEvent", "on", "one", "bind", "click", "change", "submit", "hover")


def _variable(run: Interpreter, node: Node, scope: Scope) -> Value:
    name = text(node)
    owner = scope.owner(name)
    return run.fail() if name in owner.uninitialised else owner.variables.get(name)


def _member(run: Interpreter, node: Node, scope: Scope) -> Value:
    target, name = run.place(node, scope)
    is_optional = node.child_by_field_name("optional_chain")
    return UNKNOWN if is_optional and target in EMPTY else run.get(target, name)


def _assignment(run: Interpreter, node: Node, scope: Scope) -> Value:
    value = run.read(field(node, "right"), scope)
    run.bind(field(node, "left"), value, scope)
    return value


def _augmented_assignment(run: Interpreter, node: Node, scope: Scope) -> Value:
    value = _binary(run, node, scope)
    run.bind(field(node, "left"), value, scope)
    return value


def _update(run: Interpreter, node: Node, scope: Scope) -> Value:
    run.bind(field(node, "argument"), UNKNOWN, scope)
    return UNKNOWN


def _binary(run: Interpreter, node: Node, scope: Scope) -> Value:
    symbol = field(node, "operator").type
    if node.type == "augmented_assignment_expression":
        symbol = symbol.removesuffix("=")
    left = run.read(field(node, "left"), scope)
    if symbol not in syntax.SHORT_CIRCUITS:
        return library.operate(symbol, left, run.read(field(node, "right"), scope))
    with run.certainty.conditional():
        right = run.read(field(node, "right"), scope)
    # An object or a function on the left of `&&` is never the result.
    return run.lose(right) if symbol == "&&" else run.lose(left, right)


def _ternary(run: Interpreter, node: Node, scope: Scope) -> Value:
    with run.certainty.conditional():
        _, *results = _items(run, node, scope)
    return run.lose(*results)


def _unary(run: Interpreter, node: Node, scope: Scope) -> Value:
    symbol, argument = field(node, "operator").type, field(node, "argument")
    value = run.read(argument, scope)
    if symbol == "delete":
        run.bind(argument, UNKNOWN, scope)
    return -value if symbol == "-" and isinstance(value, float) else UNKNOWN


def _string(run: Interpreter, node: Node, scope: Scope) -> Value:
    run.spend((node.end_byte - node.start_byte) // 64)
    if node.type == "string":
        return join([syntax.unescape(text(node)[1:-1])])
    parts = [
        run.sequence(part, scope) if part.type == "template_substitution" else syntax.unescape(text(part))
        for part in children(node)
    ]
    return join(parts)


def _regular_expression(run: Interpreter, node: Node, scope: Scope) -> Value:
    flags = node.child_by_field_name("flags")
    return library.regular_expression(text(field(node, "pattern")), text(flags) if flags else "")


def _array(run: Interpreter, node: Node, scope: Scope) -> Value:
    items = _items(run, node, scope)
    commas = sum(child.type == "," for child in node.children)
    # Holes and spread items shift the positions of the rest.
    if commas >= len(items) > 0 or any(child.type == "spread_element" for child in children(node)):
        return run.lose(*items)
    return Array(items)


def _items(run: Interpreter, node: Node | None, scope: Scope) -> list[Value]:
    return [run.read(item, scope) for item in children(node)] if node else []


def _object(run: Interpreter, node: Node, scope: Scope) -> Value:
    created = Object()
    for member in children(node):
        key = member.child_by_field_name("key") or member.child_by_field_name("name") or member
        value = run.read(member.child_by_field_name("value") or member, scope)
        if key.type in ("computed_property_name", "spread_element"):
            run.lose(created, value)
        else:
            created.set(text(key).strip("\"'"), value)
    return created


def _function(run: Interpreter, node: Node, scope: Scope) -> Value:
    if node.type == "arrow_function":
        return Function(node, scope, scope.this)
    function = Function(node, scope.inner())
    if node.type != "method_definition" and (name := node.child_by_field_name("name")):
        function.scope.variables.set(text(name), function)
    return function


def _new(run: Interpreter, node: Node, scope: Scope) -> Value:
    constructor = run.read(field(node, "constructor"), scope)
    run.may_fail()
    return run.lose(constructor, *_items(run, node.child_by_field_name("arguments"), scope))


def _call(run: Interpreter, node: Node, scope: Scope) -> Value:
    callee, listed = field(node, "function"), field(node, "arguments")
    if listed.type != "arguments" or node.child_by_field_name("optional_chain"):
        return run.conditional(node, scope)
    if callee.type in ("member_expression", "subscript_expression"):
        owner, name = run.place(callee, scope)
        if owner in EMPTY and callee.child_by_field_name("optional_chain"):
            return UNKNOWN
        function, this = run.get(owner, name), owner
    else:
        function, this = run.read(callee, scope), run.default_this
        name = text(callee) if callee.type == "identifier" else None
        owner = run.window if name and scope.owner(name).parent is None else UNKNOWN
    arguments = _items(run, listed, scope)
    if any(item.type == "spread_element" for item in children(listed)):
        return run.lose(function, *arguments)
    if isinstance(function, Function):
        return run.invoke(function, this, arguments)
    if isinstance(function, BuiltIn):
        owner, name = function, "()"
    elif function is not UNKNOWN:
        return run.fail()
    return _call_built_in(run, owner, name or "", arguments)


def _call_built_in(run: Interpreter, owner: Value, name: str, arguments: list[Value]) -> Value:
    run.spend(sum(len(value) for value in (owner, *arguments) if isinstance(value, str)) // 64)
    result: Value | None = None
    match owner, name, arguments:
        case Function() as function, "call", [this, *rest]:
            result = run.invoke(function, this, rest)
        case Function(this=None) as function, "bind", [this, *rest]:
            result = replace(function, this=this, arguments=tuple(rest))
        case str(string), _, _:
            result = library.call_on_string(string, name, arguments)
        case Object() as target, _, _:
            result = target.call(name, arguments)
    if result is not None:
        return result
    run.may_fail()
    if name == "eval":
        run.certainty.doubts.add(Doubt.THROW)
    return UNKNOWN if name in _LISTENS else run.lose(owner, *arguments)


# By the names of the grammar's nodes.
EXPRESSIONS: dict[str, Reader] = {
    "parenthesized_expression sequence_expression": Interpreter.sequence,
    "identifier shorthand_property_identifier": _variable,
    "member_expression subscript_expression": _member,
    "assignment_expression": _assignment,
    "augmented_assignment_expression": _augmented_assignment,
    "update_expression": _update,
    "binary_expression": _binary,
    "ternary_expression": _ternary,
    "unary_expression": _unary,
    "string template_string": _string,
    "regex": _regular_expression,
    "array": _array,
    "object": _object,
    "function_expression arrow_function generator_function method_definition": _function,
    "new_expression": _new,
    "call_expression": _call,
    "number": lambda run, node, scope: library.number(text(node)),
    "this": lambda run, node, scope: scope.this,
    "undefined": lambda *_: UNDEFINED,
    "null": lambda *_: NULL,
    "class": lambda *_: UNKNOWN,
}
