"""Crawl orders: which waiting URL of a host goes first, and which of the hosts that are ready."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import isfinite
from pkgutil import resolve_name
from typing import Any

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Link, UrlRecord
from scrapy_forager.options import values
from scrapy_forager.policies.ordering.shares import Shares
from scrapy_forager.policies.ordering.weights import BIG_SITE, FROM_ROUNDS, HOST_SIGNALS, SIGNALS, expanded

_NAMES = ("blend", *HOST_SIGNALS, *SIGNALS)
_read_weight = values.number(-1e6, 1e6)


class Order:
    """A crawl order. Higher scores go first; of equal ones, the URL that was found first.

    Scores are stored, and are asked for on another thread: let them depend on their arguments alone.
    """

    uses_rank = True  # whether `rank` and `bloat` have to be recomputed as the graph grows

    def score(self, link: Link) -> float:
        """Score a waiting URL. This is asked again whenever more is known of it."""
        raise NotImplementedError

    def host_score(self, best: float, waiting: int) -> float:
        """Score a host from the best score among its waiting URLs, and their number."""
        return best

    @property
    def identity(self) -> str:
        """When this differs from the last run's, the URLs that wait in the store are scored again."""
        return f"{type(self).__module__}.{type(self).__qualname__}"


class _Weighted(Order):
    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = weights = expanded(weights)
        self._terms = [(SIGNALS[name], weight) for name, weight in weights.items() if name in SIGNALS]
        self._host_terms = [
            (signal, weights[name]) for name, signal in HOST_SIGNALS.items() if name in weights
        ]
        self.uses_rank = not FROM_ROUNDS.isdisjoint(weights)

    def score(self, link: Link) -> float:
        total = 0.0
        for signal, weight in self._terms:
            total += weight * signal(link)
        return total

    def host_score(self, best: float, waiting: int) -> float:
        return best + sum(weight * signal(waiting) for signal, weight in self._host_terms)

    @property
    def identity(self) -> str:
        return repr(self._weights)


class _BigSiteFirst(Order):
    uses_rank = False

    def score(self, link: Link) -> float:
        return -link.depth

    def host_score(self, best: float, waiting: int) -> float:
        return waiting


class _Wrapper(Order):
    def __init__(self, order: Order) -> None:
        self._order = order
        self.uses_rank = order.uses_rank

    def host_score(self, best: float, waiting: int) -> float:
        return self._order.host_score(best, waiting)


class _Checked(_Wrapper):
    """A user's order. A score that is no number would corrupt the queues in silence."""

    def score(self, link: Link) -> float:
        return self._ask(self._order.score, "score", link.url, link)

    def host_score(self, best: float, waiting: int) -> float:
        return self._ask(self._order.host_score, "host_score", "a host", best, waiting)

    def _ask(self, method: Callable[..., float], name: str, subject: str, *arguments: Any) -> float:
        cause = None
        try:
            score = method(*arguments)
        except Exception as error:
            cause, fault = error, f"raised {error!r} for {subject}"
        else:
            with suppress(TypeError, OverflowError):
                if isfinite(score):
                    return float(score)
            fault = f"must return a finite number, and returned {score!r} for {subject}"
        raise ForagerError(f"FORAGER_ORDER: {type(self._order).__name__}.{name} {fault}.") from cause

    @property
    def identity(self) -> str:
        return str(self._order.identity)


class _WithShares(_Wrapper):
    """Fills in a link's shares from a file before it is scored."""

    def __init__(self, order: Order, shares: Shares) -> None:
        super().__init__(order)
        self._shares = shares

    def score(self, link: Link) -> float:
        if isinstance(link, UrlRecord):
            link.shares = self._shares.get(link.url_key or link.key, link.shares)
        return self._order.score(link)

    @property
    def identity(self) -> str:
        return f"{self._order.identity} with shares {self._shares.digest}"


def order_from(setting: Any, shares_file: str | None = None) -> Order:
    """The order that FORAGER_ORDER and FORAGER_SHARES describe."""
    try:
        order = _read(setting.strip() if isinstance(setting, str) else setting)
    except ValueError as error:
        raise ForagerError(f"FORAGER_ORDER {error}") from error.__cause__
    return _WithShares(order, Shares(shares_file)) if shares_file else order


def _read(setting: Any) -> Order:
    if isinstance(setting, Mapping) or (isinstance(setting, str) and setting.startswith("{")):
        return _Weighted(_weights(values.mapping(setting)))
    if isinstance(setting, str) and "." not in setting:
        return _BigSiteFirst() if _name(setting) == BIG_SITE else _Weighted({_name(setting): 1})
    return _Checked(_instance(_imported(setting) if isinstance(setting, str) else setting))


def _name(text: str) -> str:
    return values.one_of(text.lower().replace("_", "-"), _NAMES)


def _weights(given: Mapping[str, Any]) -> dict[str, float]:
    weights = {}
    for text, weight in given.items():
        name = _name(text)
        try:
            weights[name] = _read_weight(weight)
        except ValueError as error:
            raise ValueError(f"has a weight for {text} that {error}") from None
    if not any(weights.values()):
        raise ValueError("needs at least one weight other than 0.")
    return weights


def _imported(path: str) -> Any:
    try:
        return resolve_name(":".join(path.rsplit(".", 1)))  # or the error of a broken module would be lost
    except Exception as error:
        raise ValueError(f"names {path}, which cannot be imported: {error!r}") from error


def _instance(given: Any) -> Order:
    kind = given if isinstance(given, type) else type(given)
    if not issubclass(kind, Order):
        raise ValueError(
            f"must be a name, a dict of weights, or a subclass of scrapy_forager.Order, not {given!r}"
        )
    if kind.score is Order.score:
        raise ValueError(f"names {kind.__name__}, which has no method score(self, link).")
    try:
        order: Order = given() if given is kind else given
    except Exception as error:
        raise ValueError(
            f"names {kind.__name__}, which cannot be made without arguments: {error!r}"
        ) from error
    return order
