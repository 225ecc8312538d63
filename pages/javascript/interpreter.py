"""Reading a script in the order in which it would run, keeping track of the values that are known.

No condition is ever decided. Conditional code is read once, in doubt: what it assigns becomes unknown,
and the browser takes none of its requests for sure. Syntax that has no reader is read the same way,
so a gap leaves a redirect unfollowed and does not invent one.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from tree_sitter import Node

from scrapy_forager.pages.javascript import syntax
from scrapy_forager.pages.javascript.certainty import Certainty, Doubt
from scrapy_forager.pages.javascript.syntax import children, field, names_in, text
from scrapy_forager.pages.javascript.triage import MAX_SOURCE
from scrapy_forager.pages.javascript.values import (
    EMPTY,
    UNDEFINED,
    UNKNOWN,
    BuiltIn,
    Function,
    Object,
    Scope,
    ScriptError,
    Value,
    as_string,
)

MAX_STEPS = 10_000  # a page; some tens of milliseconds

_UNDECLARABLE = {"location", "window", "document", "top"}


class OverBudgetError(Exception):
    """The scripts are too much work to read."""


class Return(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


Reader = Callable[["Interpreter", Node, Scope], Value]


class Interpreter:
    """Variables, calls and doubt. `statements` and `expressions` have a reader for each kind of syntax."""

    def __init__(self, window: Object, certainty: Certainty, readers: Mapping[str, Reader]) -> None:
        self._readers = {kind: reader for kinds, reader in readers.items() for kind in kinds.split()}
        self.window = window
        self.certainty = certainty
        self._top_level = Scope(None, window, window).inner()
        self.default_this: Value = window
        self._source_left = MAX_SOURCE
        self._steps_left = MAX_STEPS
        self._depth = 0
        self.open_try_blocks = 0
        self._running_in_doubt: set[Node] = set()

    def run(self, code: Value, arguments: Sequence[Value] = ()) -> None:
        """Read one task to its end or its first error. `code` is a function or the source of a script."""
        with self.certainty.containing(*Doubt), suppress(ScriptError):
            if isinstance(code, Function):
                self.invoke(code, UNKNOWN, arguments)
            elif isinstance(code, str):
                self._script(code)

    def _script(self, source: str) -> None:
        # A script that is too long is passed over, as external scripts are.
        if len(source) > self._source_left:
            return
        self._source_left -= len(source)
        self.spend(10)
        if "use strict" in source:
            self.default_this = UNKNOWN
        if program := syntax.parse(source):
            self.statements(children(program), self._top_level, self.window)

    def read(self, node: Node | None, scope: Scope) -> Value:
        if node is None:
            return UNDEFINED
        self.spend(1)
        self._depth += 1
        try:
            if self._depth > syntax.MAX_DEPTH:
                raise OverBudgetError
            return self._readers.get(node.type, Interpreter.conditional)(self, node, scope)
        finally:
            self._depth -= 1

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OverBudgetError

    # Doubt

    def conditional(self, node: Node, scope: Scope) -> Value:
        if not (parts := children(node)):
            return UNKNOWN
        with self.certainty.conditional():
            self.statements(parts, scope.inner())
        return UNKNOWN

    def lose(self, *values: Value) -> Value:
        """Hand values to unknown code, which may call the functions and change the objects."""
        self.spend(len(values))
        for value in values:
            if isinstance(value, Function):
                with self.certainty.conditional(), self.certainty.containing(Doubt.THROW):
                    self.invoke(value, UNKNOWN, None)
            elif isinstance(value, Object) and not isinstance(value, BuiltIn):
                properties, value.properties = value.properties, {}
                self.lose(*properties.values())
        return UNKNOWN

    def fail(self) -> Value:
        """An error, unless a condition guards against it."""
        if self.certainty.sure:
            raise ScriptError
        return UNKNOWN

    def may_fail(self) -> None:
        # Unknown code is trusted to work, except where its author was not sure either.
        if self.open_try_blocks:
            self.certainty.doubts.add(Doubt.THROW)

    # Statements

    def statements(self, statements: list[Node], scope: Scope, functions: Object | None = None) -> None:
        """Declare what the statements declare, then read them. Declared functions go to `functions`."""
        self.spend(len(statements))
        for node in statements:
            if node.type in syntax.FUNCTION_DECLARATIONS:
                (functions or scope.variables).set(text(field(node, "name")), Function(node, scope))
            elif node.type in ("lexical_declaration", "class_declaration"):
                for name in names_in(node):
                    self.spend(1)
                    if scope is self._top_level and name in _UNDECLARABLE:
                        raise ScriptError
                    scope.variables.set(name, UNKNOWN)
                    if node.type == "lexical_declaration":
                        scope.uninitialised.add(name)
        for node in statements:
            self.read(node, scope)

    def sequence(self, node: Node, scope: Scope) -> Value:
        value: Value = UNDEFINED
        for child in children(node):
            value = self.read(child, scope)
        return value

    # Variables and properties

    def place(self, node: Node, scope: Scope) -> tuple[Value, str | None]:
        """The object and the property's name in `a.b` or `a[b]`."""
        target = self.read(field(node, "object"), scope)
        if index := node.child_by_field_name("index"):
            return target, as_string(self.read(index, scope))
        return target, text(field(node, "property"))

    def get(self, target: Value, name: str | None) -> Value:
        if target in EMPTY:
            return self.fail()
        if target is UNKNOWN:
            self.may_fail()
        if name is None:
            return self.lose(target)
        if isinstance(target, str) and name == "length" and target.isascii():
            return float(len(target))
        return target.get(name) if isinstance(target, Object) else UNKNOWN

    def _set(self, target: Value, name: str | None, value: Value) -> None:
        if not isinstance(target, Object) or name is None:
            self.get(target, name)
        elif self.certainty.sure:
            target.set(name, value)
        elif (old := target.get(name)) is not value:
            # From here on, the property holds either of the two.
            target.set(name, UNKNOWN)
            self.lose(old, value)

    def bind(self, target: Node, value: Value, scope: Scope, *, declare: bool = False) -> None:
        """Store a value in a variable, a property, or the variables of a pattern."""
        self.spend(1)
        match target.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                self._bind_name(text(target), value, scope, declare=declare)
            case "member_expression" | "subscript_expression":
                self._set(*self.place(target, scope), value)
            case "assignment_pattern":
                value = self.read(field(target, "right"), scope) if value is UNDEFINED else value
                self.bind(field(target, "left"), value, scope, declare=declare)
            case "object_pattern":
                for part in children(target):
                    key = text(part.child_by_field_name("key") or part)
                    variable = part.child_by_field_name("value") or part
                    self.bind(variable, self.get(value, key), scope, declare=declare)
            case _:
                for name in names_in(target):
                    self._bind_name(name, UNKNOWN, scope, declare=declare)

    def _bind_name(self, name: str, value: Value, scope: Scope, *, declare: bool) -> None:
        self.spend(1)
        owner = scope.owner(name)
        if declare:
            scope.variables.set(name, value)
            scope.uninitialised.discard(name)
        elif name in owner.constants or name in owner.uninitialised:
            self.fail()
        else:
            self._set(owner.variables, name, value)

    # Functions

    def invoke(self, function: Function, this: Value, arguments: Sequence[Value] | None) -> Value:
        """Read a call. `arguments` is None if they are not known."""
        node = function.node
        # As no condition is decided, nothing else would end a recursion. A generator does not start.
        if node in self._running_in_doubt or any(child.type == "*" for child in node.children):
            return UNKNOWN
        if not self.certainty.sure:
            self._running_in_doubt.add(node)
        try:
            with self.certainty.containing(Doubt.RETURN):
                value = self._body(field(node, "body"), self._enter(function, this, arguments))
        finally:
            self._running_in_doubt.discard(node)
        return UNKNOWN if node.children[0].type == "async" else value

    def _enter(self, function: Function, this: Value, arguments: Sequence[Value] | None) -> Scope:
        """The scope of a call, holding its parameters and variables."""
        node = function.node
        scope = Scope(function.scope, this if function.this is None else function.this)
        self.spend(node.descendant_count // 16)
        for name in syntax.variables_in(field(node, "body")):
            scope.variables.set(name, UNDEFINED)
        given = iter((*function.arguments, *(arguments or ())))
        single = node.child_by_field_name("parameter")
        for parameter in [single] if single else children(field(node, "parameters")):
            value = next(given, UNKNOWN if arguments is None else UNDEFINED)
            self.bind(parameter, value, scope, declare=True)
        return scope

    def _body(self, body: Node, scope: Scope) -> Value:
        if body.type != "statement_block":
            return self.read(body, scope)
        try:
            self.statements(children(body), scope)
        except Return as returned:
            return returned.value
        return UNDEFINED if self.certainty.sure else UNKNOWN
