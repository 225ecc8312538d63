"""Reading a script in the order in which it would run, keeping track of the values that are known.

No condition is ever decided. Conditional code is read once, in doubt: what it assigns becomes unknown,
and the browser takes none of its requests for sure. Syntax that has no reader here is read the same way,
so a gap in this module leaves a redirect unfollowed and does not invent one.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from tree_sitter import Node

from scrapy_forager.pages.javascript import library, syntax
from scrapy_forager.pages.javascript.certainty import Certainty, Doubt
from scrapy_forager.pages.javascript.scopes import Scope
from scrapy_forager.pages.javascript.syntax import children, field, names_in, text
from scrapy_forager.pages.javascript.triage import MAX_SOURCE
from scrapy_forager.pages.javascript.values import (
    NULL,
    UNDEFINED,
    UNKNOWN,
    Array,
    BuiltIn,
    Function,
    Object,
    ScriptError,
    Value,
    as_string,
    join,
)

MAX_STEPS = 10_000  # a page; some tens of milliseconds

_SHORT_CIRCUITS = ("&&", "||", "??")
# Methods whose callback waits for the user, who does nothing.
_LISTENS = ("addEventListener", "attachEvent", "on", "one", "bind", "click", "change", "submit", "hover")
_UNDECLARABLE = {"location", "window", "document", "top"}


class OverBudgetError(Exception):
    """The scripts are too much work to read."""


class _Return(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


class Interpreter:
    def __init__(self, window: Object, certainty: Certainty) -> None:
        self._window = window
        self._certainty = certainty
        self._top_level = Scope(None, window, window).inner()
        self._default_this: Value = window
        self._source_left = MAX_SOURCE
        self._steps_left = MAX_STEPS
        self._depth = 0
        self._open_try_blocks = 0
        self._running_in_doubt: set[Node] = set()

    def run(self, code: Value, arguments: Sequence[Value] = ()) -> None:
        """Read one task to its end or its first error. `code` is a function or the source of a script."""
        with self._certainty.containing(*Doubt), suppress(ScriptError):
            if isinstance(code, Function):
                self._invoke(code, UNKNOWN, arguments)
            elif isinstance(code, str):
                self._script(code)

    def _script(self, source: str) -> None:
        # A script that is too long is passed over, as external scripts are.
        if len(source) > self._source_left:
            return
        self._source_left -= len(source)
        self._spend(10)
        if "use strict" in source:
            self._default_this = UNKNOWN
        if program := syntax.parse(source):
            self._statements(children(program), self._top_level, self._window)

    def _read(self, node: Node | None, scope: Scope) -> Value:
        if node is None:
            return UNDEFINED
        self._spend(1)
        self._depth += 1
        try:
            if self._depth > syntax.MAX_DEPTH:
                raise OverBudgetError
            return _READERS.get(node.type, Interpreter._conditional)(self, node, scope)
        finally:
            self._depth -= 1

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OverBudgetError

    # Doubt

    def _conditional(self, node: Node, scope: Scope) -> Value:
        if not (parts := children(node)):
            return UNKNOWN
        with self._certainty.conditional():
            self._statements(parts, scope.inner())
        return UNKNOWN

    def _lose(self, *values: Value) -> Value:
        """Hand values to unknown code, which may call the functions and change the objects."""
        self._spend(len(values))
        for value in values:
            if isinstance(value, Function):
                with self._certainty.conditional(), self._certainty.containing(Doubt.THROW):
                    self._invoke(value, UNKNOWN, None)
            elif isinstance(value, Object) and not isinstance(value, BuiltIn):
                properties, value.properties = value.properties, {}
                self._lose(*properties.values())
        return UNKNOWN

    def _fail(self) -> Value:
        """An error, unless a condition guards against it."""
        if self._certainty.sure:
            raise ScriptError
        return UNKNOWN

    def _may_fail(self) -> None:
        # Unknown code is trusted to work, except where its author was not sure either.
        if self._open_try_blocks:
            self._certainty.doubts.add(Doubt.THROW)

    # Statements

    def _statements(self, statements: list[Node], scope: Scope, functions: Object | None = None) -> None:
        """Declare what the statements declare, then read them. Declared functions go to `functions`."""
        self._spend(len(statements))
        for node in statements:
            if node.type in syntax.FUNCTION_DECLARATIONS:
                (functions or scope.variables).set(text(field(node, "name")), Function(node, scope))
            elif node.type in ("lexical_declaration", "class_declaration"):
                for name in names_in(node):
                    self._spend(1)
                    if scope is self._top_level and name in _UNDECLARABLE:
                        raise ScriptError
                    scope.variables.set(name, UNKNOWN)
                    if node.type == "lexical_declaration":
                        scope.uninitialised.add(name)
        for node in statements:
            self._read(node, scope)

    def _block(self, node: Node, scope: Scope) -> Value:
        self._statements(children(node), scope.inner())
        return UNDEFINED

    def _sequence(self, node: Node, scope: Scope) -> Value:
        value: Value = UNDEFINED
        for child in children(node):
            value = self._read(child, scope)
        return value

    def _declaration(self, node: Node, scope: Scope) -> Value:
        kind = node.children[0].type
        for declarator in children(node):
            target, initial = field(declarator, "name"), declarator.child_by_field_name("value")
            value = self._read(initial, scope)
            if kind != "var":
                self._bind(target, value, scope, declare=True)
                scope.constants.update(names_in(target) if kind == "const" else ())
            elif initial:
                self._bind(target, value, scope)
        return UNDEFINED

    def _for_each(self, node: Node, scope: Scope) -> Value:
        self._lose(self._read(field(node, "right"), scope))
        kind, scope = node.child_by_field_name("kind"), scope.inner()
        with self._certainty.conditional():
            self._bind(field(node, "left"), UNKNOWN, scope, declare=kind is not None and kind.type != "var")
            return self._read(field(node, "body"), scope)

    def _return(self, node: Node, scope: Scope) -> Value:
        value = self._sequence(node, scope)
        if self._certainty.sure:
            raise _Return(value)
        self._certainty.doubts.add(Doubt.RETURN)
        return UNDEFINED

    def _throw(self, node: Node, scope: Scope) -> Value:
        self._sequence(node, scope)
        self._fail()
        self._certainty.doubts.add(Doubt.THROW)
        return UNDEFINED

    def _pause(self, node: Node, scope: Scope) -> Value:
        """`await`, `break` and `continue`. The rest of the function may come late or never."""
        self._sequence(node, scope)
        # A jump without a label ends within its loop or switch, which is in doubt anyway.
        if children(node):
            self._certainty.doubts.add(Doubt.RETURN)
        return UNKNOWN

    def _try(self, node: Node, scope: Scope) -> Value:
        body, handler = field(node, "body"), node.child_by_field_name("handler")
        finalizer = node.child_by_field_name("finalizer")
        try:
            if handler is None:
                self._read(body, scope)
            elif self._may_throw(body, scope):
                caught = scope.inner()
                if parameter := handler.child_by_field_name("parameter"):
                    self._bind(parameter, UNKNOWN, caught, declare=True)
                self._conditional(field(handler, "body"), caught)
        except (_Return, ScriptError):
            self._read(finalizer, scope)
            raise
        return self._read(finalizer, scope)

    def _may_throw(self, body: Node, scope: Scope) -> bool:
        self._open_try_blocks += 1
        try:
            with self._certainty.containing(Doubt.THROW):
                self._read(body, scope)
                return not self._certainty.sure
        except ScriptError:
            return True
        finally:
            self._open_try_blocks -= 1

    # Variables and properties

    def _variable(self, node: Node, scope: Scope) -> Value:
        name = text(node)
        owner = scope.owner(name)
        return self._fail() if name in owner.uninitialised else owner.variables.get(name)

    def _member(self, node: Node, scope: Scope) -> Value:
        target, name = self._place(node, scope)
        return (
            UNKNOWN
            if node.child_by_field_name("optional_chain") and target in _EMPTY
            else self._get(target, name)
        )

    def _place(self, node: Node, scope: Scope) -> tuple[Value, str | None]:
        """The object and the property's name in `a.b` or `a[b]`."""
        target = self._read(field(node, "object"), scope)
        if index := node.child_by_field_name("index"):
            return target, as_string(self._read(index, scope))
        return target, text(field(node, "property"))

    def _get(self, target: Value, name: str | None) -> Value:
        if target in _EMPTY:
            return self._fail()
        if target is UNKNOWN:
            self._may_fail()
        if name is None:
            return self._lose(target)
        if isinstance(target, str) and name == "length" and target.isascii():
            return float(len(target))
        return target.get(name) if isinstance(target, Object) else UNKNOWN

    def _set(self, target: Value, name: str | None, value: Value) -> None:
        if not isinstance(target, Object) or name is None:
            self._get(target, name)
        elif self._certainty.sure:
            target.set(name, value)
        elif (old := target.get(name)) is not value:
            # From here on, the property holds either of the two.
            target.set(name, UNKNOWN)
            self._lose(old, value)

    def _assignment(self, node: Node, scope: Scope) -> Value:
        value = self._read(field(node, "right"), scope)
        self._bind(field(node, "left"), value, scope)
        return value

    def _augmented_assignment(self, node: Node, scope: Scope) -> Value:
        value = self._binary(node, scope)
        self._bind(field(node, "left"), value, scope)
        return value

    def _update(self, node: Node, scope: Scope) -> Value:
        self._bind(field(node, "argument"), UNKNOWN, scope)
        return UNKNOWN

    def _bind(self, target: Node, value: Value, scope: Scope, *, declare: bool = False) -> None:
        """Store a value in a variable, a property, or the variables of a pattern."""
        self._spend(1)
        match target.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                self._bind_name(text(target), value, scope, declare=declare)
            case "member_expression" | "subscript_expression":
                self._set(*self._place(target, scope), value)
            case "assignment_pattern":
                value = self._read(field(target, "right"), scope) if value is UNDEFINED else value
                self._bind(field(target, "left"), value, scope, declare=declare)
            case "object_pattern":
                for part in children(target):
                    key = text(part.child_by_field_name("key") or part)
                    self._bind(
                        part.child_by_field_name("value") or part,
                        self._get(value, key),
                        scope,
                        declare=declare,
                    )
            case _:
                for name in names_in(target):
                    self._bind_name(name, UNKNOWN, scope, declare=declare)

    def _bind_name(self, name: str, value: Value, scope: Scope, *, declare: bool) -> None:
        self._spend(1)
        owner = scope.owner(name)
        if declare:
            scope.variables.set(name, value)
            scope.uninitialised.discard(name)
        elif name in owner.constants or name in owner.uninitialised:
            self._fail()
        else:
            self._set(owner.variables, name, value)

    # Expressions

    def _binary(self, node: Node, scope: Scope) -> Value:
        symbol = field(node, "operator").type
        if node.type == "augmented_assignment_expression":
            symbol = symbol.removesuffix("=")
        left = self._read(field(node, "left"), scope)
        if symbol not in _SHORT_CIRCUITS:
            return library.operate(symbol, left, self._read(field(node, "right"), scope))
        with self._certainty.conditional():
            right = self._read(field(node, "right"), scope)
        # An object or a function on the left of `&&` is never the result.
        return self._lose(right) if symbol == "&&" else self._lose(left, right)

    def _ternary(self, node: Node, scope: Scope) -> Value:
        with self._certainty.conditional():
            _, *results = self._items(node, scope)
        return self._lose(*results)

    def _unary(self, node: Node, scope: Scope) -> Value:
        symbol, argument = field(node, "operator").type, field(node, "argument")
        value = self._read(argument, scope)
        if symbol == "delete":
            self._bind(argument, UNKNOWN, scope)
        return -value if symbol == "-" and isinstance(value, float) else UNKNOWN

    def _string(self, node: Node, scope: Scope) -> Value:
        self._spend((node.end_byte - node.start_byte) // 64)
        if node.type == "string":
            return join([syntax.unescape(text(node)[1:-1])])
        parts = [
            self._sequence(part, scope)
            if part.type == "template_substitution"
            else syntax.unescape(text(part))
            for part in children(node)
        ]
        return join(parts)

    def _regular_expression(self, node: Node, scope: Scope) -> Value:
        flags = node.child_by_field_name("flags")
        return library.regular_expression(text(field(node, "pattern")), text(flags) if flags else "")

    def _array(self, node: Node, scope: Scope) -> Value:
        items = self._items(node, scope)
        commas = sum(child.type == "," for child in node.children)
        # Holes and spread items shift the positions of the rest.
        if commas >= len(items) > 0 or any(child.type == "spread_element" for child in children(node)):
            return self._lose(*items)
        return Array(items)

    def _items(self, node: Node | None, scope: Scope) -> list[Value]:
        return [self._read(item, scope) for item in children(node)] if node else []

    def _object(self, node: Node, scope: Scope) -> Value:
        created = Object()
        for member in children(node):
            key = member.child_by_field_name("key") or member.child_by_field_name("name") or member
            value = self._read(member.child_by_field_name("value") or member, scope)
            if key.type in ("computed_property_name", "spread_element"):
                self._lose(created, value)
            else:
                created.set(text(key).strip("\"'"), value)
        return created

    # Functions

    def _function(self, node: Node, scope: Scope) -> Value:
        if node.type == "arrow_function":
            return Function(node, scope, scope.this)
        function = Function(node, scope.inner())
        if node.type != "method_definition" and (name := node.child_by_field_name("name")):
            function.scope.variables.set(text(name), function)
        return function

    def _new(self, node: Node, scope: Scope) -> Value:
        constructor = self._read(field(node, "constructor"), scope)
        self._may_fail()
        return self._lose(constructor, *self._items(node.child_by_field_name("arguments"), scope))

    def _call(self, node: Node, scope: Scope) -> Value:
        callee, listed = field(node, "function"), field(node, "arguments")
        if listed.type != "arguments" or node.child_by_field_name("optional_chain"):
            return self._conditional(node, scope)
        if callee.type in ("member_expression", "subscript_expression"):
            owner, name = self._place(callee, scope)
            if owner in _EMPTY and callee.child_by_field_name("optional_chain"):
                return UNKNOWN
            function, this = self._get(owner, name), owner
        else:
            function, this = self._read(callee, scope), self._default_this
            name = text(callee) if callee.type == "identifier" else None
            owner = self._window if name and scope.owner(name).parent is None else UNKNOWN
        arguments = self._items(listed, scope)
        if any(item.type == "spread_element" for item in children(listed)):
            return self._lose(function, *arguments)
        if isinstance(function, Function):
            return self._invoke(function, this, arguments)
        if isinstance(function, BuiltIn):
            owner, name = function, "()"
        elif function is not UNKNOWN:
            return self._fail()
        return self._call_built_in(owner, name or "", arguments)

    def _call_built_in(self, owner: Value, name: str, arguments: list[Value]) -> Value:
        self._spend(sum(len(value) for value in (owner, *arguments) if isinstance(value, str)) // 64)
        result: Value | None = None
        match owner, name, arguments:
            case Function() as function, "call", [this, *rest]:
                result = self._invoke(function, this, rest)
            case Function(this=None) as function, "bind", [this, *rest]:
                result = replace(function, this=this, arguments=tuple(rest))
            case str(string), _, _:
                result = library.call_on_string(string, name, arguments)
            case Object() as target, _, _:
                result = target.call(name, arguments)
        if result is not None:
            return result
        self._may_fail()
        if name == "eval":
            self._certainty.doubts.add(Doubt.THROW)
        return UNKNOWN if name in _LISTENS else self._lose(owner, *arguments)

    def _invoke(self, function: Function, this: Value, arguments: Sequence[Value] | None) -> Value:
        """Read a call. `arguments` is None if they are not known."""
        node = function.node
        # As no condition is decided, nothing else would end a recursion. A generator does not start.
        if node in self._running_in_doubt or any(child.type == "*" for child in node.children):
            return UNKNOWN
        if not self._certainty.sure:
            self._running_in_doubt.add(node)
        try:
            with self._certainty.containing(Doubt.RETURN):
                value = self._body(field(node, "body"), self._enter(function, this, arguments))
        finally:
            self._running_in_doubt.discard(node)
        return UNKNOWN if node.children[0].type == "async" else value

    def _enter(self, function: Function, this: Value, arguments: Sequence[Value] | None) -> Scope:
        """The scope of a call, holding its parameters and variables."""
        node = function.node
        scope = Scope(function.scope, this if function.this is None else function.this)
        self._spend(node.descendant_count // 16)
        for name in syntax.variables_in(field(node, "body")):
            scope.variables.set(name, UNDEFINED)
        given = iter((*function.arguments, *(arguments or ())))
        single = node.child_by_field_name("parameter")
        for parameter in [single] if single else children(field(node, "parameters")):
            self._bind(
                parameter, next(given, UNKNOWN if arguments is None else UNDEFINED), scope, declare=True
            )
        return scope

    def _body(self, body: Node, scope: Scope) -> Value:
        if body.type != "statement_block":
            return self._read(body, scope)
        try:
            self._statements(children(body), scope)
        except _Return as returned:
            return returned.value
        return UNDEFINED if self._certainty.sure else UNKNOWN


_EMPTY = (UNDEFINED, NULL)

_Reader = Callable[[Interpreter, Node, Scope], Value]


def _always(value: Value) -> _Reader:
    return lambda interpreter, node, scope: value


_SYNTAX: dict[str, _Reader] = {
    "statement_block": Interpreter._block,
    "expression_statement labeled_statement finally_clause": Interpreter._sequence,
    "parenthesized_expression sequence_expression": Interpreter._sequence,
    "variable_declaration lexical_declaration": Interpreter._declaration,
    "for_in_statement": Interpreter._for_each,
    "return_statement": Interpreter._return,
    "throw_statement": Interpreter._throw,
    "await_expression break_statement continue_statement": Interpreter._pause,
    "try_statement": Interpreter._try,
    "identifier shorthand_property_identifier": Interpreter._variable,
    "member_expression subscript_expression": Interpreter._member,
    "assignment_expression": Interpreter._assignment,
    "augmented_assignment_expression": Interpreter._augmented_assignment,
    "update_expression": Interpreter._update,
    "binary_expression": Interpreter._binary,
    "ternary_expression": Interpreter._ternary,
    "unary_expression": Interpreter._unary,
    "string template_string": Interpreter._string,
    "regex": Interpreter._regular_expression,
    "array": Interpreter._array,
    "object": Interpreter._object,
    "function_expression arrow_function generator_function method_definition": Interpreter._function,
    "new_expression": Interpreter._new,
    "call_expression": Interpreter._call,
    "number": lambda interpreter, node, scope: library.number(text(node)),
    "this": lambda interpreter, node, scope: scope.this,
    "undefined": _always(UNDEFINED),
    "null": _always(NULL),
    "function_declaration generator_function_declaration class_declaration class": _always(UNKNOWN),
}
_READERS = {node_type: reader for node_types, reader in _SYNTAX.items() for node_type in node_types.split()}
