"""A top-level window that nobody touches: it runs its scripts, then load handlers, then timers."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from heapq import heappop, heappush

from scrapy_forager.pages.javascript import library
from scrapy_forager.pages.javascript.certainty import Certainty
from scrapy_forager.pages.javascript.expressions import EXPRESSIONS
from scrapy_forager.pages.javascript.interpreter import Interpreter, OverBudgetError
from scrapy_forager.pages.javascript.location import Location
from scrapy_forager.pages.javascript.statements import STATEMENTS
from scrapy_forager.pages.javascript.values import UNDEFINED, UNKNOWN, BuiltIn, Function, Value

MAX_TIMERS = 200


@dataclass(slots=True)
class Task:
    code: Value
    arguments: Sequence[Value] = (UNKNOWN,)
    sure: bool = True


class Timers:
    def __init__(self, certainty: Certainty) -> None:
        self.now = 0.0  # seconds
        self._certainty = certainty
        self._tasks: list[Task] = []
        self._queue: list[tuple[float, int]] = []

    def start(self, code: Value, delay: Value = UNDEFINED, *arguments: Value, repeat: bool = False) -> Value:
        """`setTimeout` and `setInterval`. The delay is in milliseconds; the result is the timer's id."""
        if isinstance(delay, str):
            delay = library.number(delay)
        wait = max(0.0, delay / 1000) if isinstance(delay, float) else 0.0
        known = isinstance(delay, float) or delay is UNDEFINED
        if repeat:
            # One round in doubt stands for all the later ones.
            self._add(Task(code, arguments, sure=False), 2 * wait + 0.001)
        return self._add(Task(code, arguments, sure=known and self._certainty.sure), wait)

    def clear(self, timer: Value) -> None:
        for number, task in enumerate(self._tasks, 1):
            if timer == number and self._certainty.sure:
                task.code = UNDEFINED
            elif timer in (number, UNKNOWN):
                task.sure = False

    def due_within(self, seconds: float) -> Iterator[Task]:
        while self._queue and self._queue[0][0] <= seconds:
            self.now, index = heappop(self._queue)
            yield self._tasks[index]

    def _add(self, task: Task, wait: float) -> float:
        if len(self._tasks) >= MAX_TIMERS:
            raise OverBudgetError
        heappush(self._queue, (self.now + wait, len(self._tasks)))
        self._tasks.append(task)
        return float(len(self._tasks))


class EventTarget(BuiltIn):
    """What the window and the document have in common: listeners, and the location."""

    def __init__(self, location: Location, certainty: Certainty) -> None:
        super().__init__({"location": location})
        self._location = location
        self._certainty = certainty
        self._listeners: dict[str, list[Task]] = {}

    def set(self, name: str, value: Value) -> None:
        if name == "location":
            self._location.navigate(value)
        elif name not in ("window", "document", "top"):
            super().set(name, value)

    def call(self, method: str, arguments: Sequence[Value]) -> Value | None:
        match method, *arguments:
            case ["addEventListener", str(event), listener, *_]:
                self._listeners.setdefault(event, []).append(Task(listener, sure=self._certainty.sure))
            case ["removeEventListener", str(event), listener, *_]:
                for task in self._listeners.get(event, ()):
                    task.sure &= task.code is not listener
            case _:
                return None
        return UNDEFINED

    def listeners(self, event: str) -> list[Task]:
        # There is no `onDOMContentLoaded`.
        handler = self.get(f"on{event}") if event.islower() else UNDEFINED
        tasks = [*self._listeners.get(event, ()), Task(handler)]
        return [task for task in tasks if isinstance(task.code, Function)]


class Window(EventTarget):
    def __init__(self, location: Location, timers: Timers, certainty: Certainty) -> None:
        super().__init__(location, certainty)
        self._timers = timers
        self.document = EventTarget(location, certainty)
        self.document.set("URL", location.as_string())
        self.properties |= dict.fromkeys(("window", "self", "top", "parent", "globalThis"), self)
        self.properties |= dict.fromkeys(("$", "jQuery"), JQuery(self, timers))
        self.properties["document"] = self.document

    def call(self, method: str, arguments: Sequence[Value]) -> Value | None:
        match method, *arguments:
            case ["setTimeout" | "setInterval" | "requestAnimationFrame", _, *_]:
                return self._timers.start(*arguments, repeat=method == "setInterval")
            case ["clearTimeout" | "clearInterval" | "cancelAnimationFrame", timer]:
                self._timers.clear(timer)
            case ["open", address, "_self" | "_top" | "_parent", *_] if address != "":
                self._location.navigate(address)
                return self
            case ["stop"]:
                self._location.destination = None
            case _:
                result = super().call(method, arguments)
                return library.call_global(method, arguments) if result is None else result
        return UNDEFINED


class JQuery(BuiltIn):
    """`$` and its selections, as far as they wait for the page to load."""

    def __init__(self, window: Window, timers: Timers, selected: Value = UNKNOWN) -> None:
        super().__init__()
        self._window = window
        self._timers = timers
        self._selected = selected

    def call(self, method: str, arguments: Sequence[Value]) -> Value | None:
        match method, *arguments:
            case ["()" | "ready", Function() as handler]:
                self._timers.start(handler, UNDEFINED, JQuery(self._window, self._timers))
                return self
            case ["()", BuiltIn() as selected]:
                return JQuery(self._window, self._timers, selected)
            case ["on" | "one" | "bind", "load", handler] | ["load", handler] if (
                self._selected is self._window
            ):
                return self._window.call("addEventListener", ["load", handler]) and self
            case ["attr" | "prop", str(name), value] if isinstance(self._selected, Location):
                self._selected.set(name, value)
                return self
        return None


class Browser:
    def __init__(self, url: str, base_url: str, encoding: str) -> None:
        self._certainty = Certainty()
        self._location = Location(url, base_url, encoding, self._certainty)
        self._timers = Timers(self._certainty)
        self._window = Window(self._location, self._timers, self._certainty)
        self._interpreter = Interpreter(self._window, self._certainty, STATEMENTS | EXPRESSIONS)

    def load(
        self, scripts: Sequence[str], load_handlers: Sequence[str], patience: float
    ) -> tuple[str, float] | None:
        """Where the window goes, and after how many seconds."""
        with suppress(OverBudgetError, RecursionError):
            for tasks in self._turns(scripts, load_handlers, patience):
                for task in tasks:
                    with nullcontext() if task.sure else self._certainty.conditional():
                        self._interpreter.run(task.code, task.arguments)
                if self._location.leaving:
                    destination = self._location.destination
                    return (destination, self._timers.now) if destination else None
        return None

    def _turns(
        self, scripts: Sequence[str], load_handlers: Sequence[str], patience: float
    ) -> Iterator[list[Task]]:
        """The runs of code between which a navigation takes effect."""
        window = self._window
        for script in scripts:
            yield [Task(script)]
        # `<body onload>` and `window.onload` are one slot, and which was written last is not known.
        contested = "onload" in window.properties
        for handler in load_handlers:
            yield [Task(f"onload = function (event) {{{handler}\n}}", sure=not contested)]
        yield window.document.listeners("readystatechange")
        yield window.document.listeners("DOMContentLoaded") + window.listeners("DOMContentLoaded")
        yield window.listeners("load")
        yield window.listeners("pageshow")
        for task in self._timers.due_within(patience):
            yield [task]
