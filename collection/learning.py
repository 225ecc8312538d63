"""Learns the ranking of the search, and keeps it if it is better than the one in force."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import mean
from time import time
from typing import TYPE_CHECKING

from scrapy_forager.collection.redirects import original_of
from scrapy_forager.collection.rows import Row
from scrapy_forager.collection.urls import record_at
from scrapy_forager.errors import ForagerError
from scrapy_forager.policies.scope.seeds import shown
from scrapy_forager.search.learning.hits import LoggedHit, read_hits
from scrapy_forager.search.learning.model import Grades, Model, read_model, write_model
from scrapy_forager.search.learning.sheet import read_sheet
from scrapy_forager.store.base import Store

if TYPE_CHECKING:
    from scrapy_forager.search.index import Index

_FEWEST_QUERIES = 5
_FEWEST_PREFERRED = 10
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Learning(Row):
    """What `learn` has found."""

    before: float  # nDCG@10 of the ranking that was in force
    after: float  # of the learned one, on queries that it did not learn from
    kept: bool
    weights: dict[str, float]  # the learned ones, kept or not
    weights_before: dict[str, float]
    queries: int
    judgements: int
    hits: int
    unknown: list[str]  # the sheet's URLs that are not in the index


def learn(
    store: Store, index: "Index", folder: Path, sheet: Path | None, named: Mapping[str, float]
) -> Learning:
    """Without a sheet, the judgements of the model in force count. `named` weights override any model."""
    from scrapy_forager.search.learning import fitting  # slow to import

    earlier, now = read_model(folder), time()
    grades, unknown = _grades_in(sheet, store, index) if sheet else (earlier.grades, [])
    hits = defaultdict[str, list[LoggedHit]](list)
    for hit in read_hits(folder):
        hits[_plain(hit.query)].append(hit)

    def examples_with(judged: Grades) -> list[fitting.Example]:
        pools = index.training_pools({*grades, *hits}, judged)
        graded = [fitting.from_grades(query, pools[query], pages) for query, pages in grades.items()]
        chosen = [fitting.from_hits(query, pools[query], some) for query, some in hits.items()]
        return [example for example in graded + chosen if example.gains]

    examples = examples_with(grades)
    queries = len({example.query for example in examples if example.preferences})
    preferred = sum(len(example.preferences) for example in examples)
    if queries < _FEWEST_QUERIES or preferred < _FEWEST_PREFERRED:
        raise ForagerError(
            f"Too few judgements to learn from. It takes {_FEWEST_PREFERRED} relevant results or hits, over"
            f" {_FEWEST_QUERIES} queries, and there are {preferred} over {queries}. Judge more in a sheet of"
            " query, url and grade, or open results in `scrapy forager serve`."
            + f" {not_indexed(unknown)}".rstrip()
        )
    (weights, bias), held_out = fitting.fit(examples, now)
    as_they_were = examples_with(earlier.grades) if earlier.grades not in ({}, grades) else examples

    def compared(measure: Callable[..., float]) -> tuple[list[float], list[float]]:
        tests = zip(examples, held_out, strict=True)
        return (
            [measure(example, {**fit.weights, **named}, bias, now) for example, fit in tests],
            [measure(example, {**earlier.weights, **named}, bias, now) for example in as_they_were],
        )

    after, before = compared(fitting.ndcg)
    # A few hits far down the page sway nDCG, so their likelihood tells better whether a gain is mere chance.
    is_clear = fitting.is_better(*((after, before) if grades else compared(fitting.likelihood)))
    model = Model(weights, grades)
    if kept := model != earlier and mean(after) > mean(before) and is_clear:
        write_model(folder, model)
    return Learning(
        before=round(mean(before), 4),
        after=round(mean(after), 4),
        kept=kept,
        weights=weights,
        weights_before=earlier.weights,
        queries=len({example.query for example in examples}),
        judgements=sum(map(len, grades.values())),
        hits=sum(map(len, hits.values())),
        unknown=unknown,
    )


def not_indexed(urls: list[str]) -> str:
    some = ", ".join(urls[:_MOST_NAMED]) + " and others" * (len(urls) > _MOST_NAMED)
    return f"URLs that are not in the index, and were left out: {len(urls):,} ({some})." if urls else ""


def _grades_in(sheet: Path, store: Store, index: "Index") -> tuple[Grades, list[str]]:
    """The mean grade of each indexed page, and the URLs that stand for none."""

    @cache
    def page_at(url: str) -> str | None:
        record = original_of(store, record_at(store, url))
        return record.url if index.has(record.url) else None

    judgements = read_sheet(sheet)
    given = defaultdict[str, dict[str, list[float]]](dict)
    for query, url, grade in judgements:
        if page := page_at(url):
            given[_plain(query)].setdefault(page, []).append(grade)
    grades = {query: {url: mean(all_) for url, all_ in pages.items()} for query, pages in given.items()}
    return grades, list(dict.fromkeys(shown(url) for _, url, _ in judgements if not page_at(url)))


def _plain(query: str) -> str:
    return " ".join(query.split())
