"""How each kind of statement is read. Branches and loops have no reader, and so are read in doubt."""

from tree_sitter import Node

from scrapy_forager.pages.javascript.certainty import Doubt
from scrapy_forager.pages.javascript.interpreter import Interpreter, Reader, Return
from scrapy_forager.pages.javascript.syntax import children, field, names_in
from scrapy_forager.pages.javascript.values import UNDEFINED, UNKNOWN, Scope, ScriptError, Value


def _block(run: Interpreter, node: Node, scope: Scope) -> Value:
    run.statements(children(node), scope.inner())
    return UNDEFINED


def _declaration(run: Interpreter, node: Node, scope: Scope) -> Value:
    kind = node.children[0].type
    for declarator in children(node):
        target, initial = field(declarator, "name"), declarator.child_by_field_name("value")
        value = run.read(initial, scope)
        if kind != "var":
            run.bind(target, value, scope, declare=True)
            scope.constants.update(names_in(target) if kind == "const" else ())
        elif initial:
            run.bind(target, value, scope)
    return UNDEFINED


def _for_each(run: Interpreter, node: Node, scope: Scope) -> Value:
    run.lose(run.read(field(node, "right"), scope))
    kind, scope = node.child_by_field_name("kind"), scope.inner()
    with run.certainty.conditional():
        run.bind(field(node, "left"), UNKNOWN, scope, declare=kind is not None and kind.type != "var")
        return run.read(field(node, "body"), scope)


def _return(run: Interpreter, node: Node, scope: Scope) -> Value:
    value = run.sequence(node, scope)
    if run.certainty.sure:
        raise Return(value)
    run.certainty.doubts.add(Doubt.RETURN)
    return UNDEFINED


def _throw(run: Interpreter, node: Node, scope: Scope) -> Value:
    run.sequence(node, scope)
    run.fail()
    run.certainty.doubts.add(Doubt.THROW)
    return UNDEFINED


def _pause(run: Interpreter, node: Node, scope: Scope) -> Value:
    """`await`, `break` and `continue`. The rest of the function may come late or never."""
    run.sequence(node, scope)
    # A jump without a label ends within its loop or switch, which is in doubt anyway.
    if children(node):
        run.certainty.doubts.add(Doubt.RETURN)
    return UNKNOWN


def _try(run: Interpreter, node: Node, scope: Scope) -> Value:
    body, handler = field(node, "body"), node.child_by_field_name("handler")
    finalizer = node.child_by_field_name("finalizer")
    try:
        if handler is None:
            run.read(body, scope)
        elif _may_throw(run, body, scope):
            caught = scope.inner()
            if parameter := handler.child_by_field_name("parameter"):
                run.bind(parameter, UNKNOWN, caught, declare=True)
            run.conditional(field(handler, "body"), caught)
    except (Return, ScriptError):
        run.read(finalizer, scope)
        raise
    return run.read(finalizer, scope)


def _may_throw(run: Interpreter, body: Node, scope: Scope) -> bool:
    run.open_try_blocks += 1
    try:
        with run.certainty.containing(Doubt.THROW):
            run.read(body, scope)
            return not run.certainty.sure
    except ScriptError:
        return True
    finally:
        run.open_try_blocks -= 1


# By the names of the grammar's nodes.
STATEMENTS: dict[str, Reader] = {
    "statement_block": _block,
    "expression_statement labeled_statement finally_clause": Interpreter.sequence,
    "variable_declaration lexical_declaration": _declaration,
    "for_in_statement": _for_each,
    "return_statement": _return,
    "throw_statement": _throw,
    "await_expression break_statement continue_statement": _pause,
    "try_statement": _try,
    "function_declaration generator_function_declaration class_declaration": lambda *_: UNKNOWN,
}
