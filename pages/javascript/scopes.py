"""Variables, and which declaration a name refers to."""

from __future__ import annotations

from dataclasses import dataclass, field

from scrapy_forager.pages.javascript.values import Object, Value


@dataclass(eq=False, slots=True)
class Scope:
    """The variables of one block or call. Those of the outermost scope are the window's properties."""

    parent: Scope | None
    this: Value
    variables: Object = field(default_factory=Object)
    constants: set[str] = field(default_factory=set)
    # Names of `let` and `const` whose declaration has not been reached. Using one throws.
    uninitialised: set[str] = field(default_factory=set)

    def inner(self) -> Scope:
        return Scope(self, self.this)

    def owner(self, name: str) -> Scope:
        scope = self
        while scope.parent and name not in scope.variables.properties:
            scope = scope.parent
        return scope
