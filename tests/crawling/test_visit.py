from itertools import permutations

import pytest

from scrapy_forager.crawling.visit import OpenVisit, Stage
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Document, State, UrlRecord
from scrapy_forager.model.visits import Decision, Outlink, Verdict

FETCHED = Verdict(State.STORED, Reason(Code.FETCHED), due=100)
COPY = Verdict(State.DUPLICATE, Reason(Code.NEAR_DUPLICATE), target=7)
LATER = {
    Stage.SPIDER: Verdict(State.FAILED, Reason(Code.SPIDER_ERROR)),
    Stage.PIPELINE: Verdict(State.SKIPPED, Reason(Code.PIPELINE)),
    Stage.DUPLICATE: COPY,
}


def fetched(*, by_url):
    visit = OpenVisit(UrlRecord("http://a.test/", "a.test"), by_url=by_url)
    visit.arrive(5, "http://a.test/", 1)
    visit.judge(Stage.FETCH, FETCHED)
    return visit


def with_page():
    visit, fields = fetched(by_url=True), {"text": "whole"}
    item = visit.settle(Decision(verdict=FETCHED, item=dict(fields), fields=fields, metadata={"etag": "x"}))
    visit.note_output(item, is_item=True)
    return visit, item


@pytest.mark.parametrize("stages", list(permutations(LATER, 2)))
def test_the_later_stage_wins_whichever_speaks_last(stages):
    visit, _ = with_page()
    for stage in stages:
        visit.judge(stage, LATER[stage])
    closed = visit.close()
    assert (closed.verdict.reason, closed.verdict.due) == (LATER[max(stages)].reason, 100)
    assert closed.metadata["etag"] is None


def test_a_page_is_stored_as_it_was_decided():
    visit, item = with_page()
    item["text"] = "cut by a pipeline"
    visit.keep(item, None)
    visit.judge(Stage.SPIDER, LATER[Stage.SPIDER])
    closed = visit.close()
    assert (closed.verdict, closed.metadata) == (FETCHED, {"etag": "x"})
    assert closed.documents == [Document(1, 1, (), {"text": "whole"})]


def test_a_page_that_has_turned_into_a_copy_is_reported_but_not_stored():
    visit, item = with_page()
    visit.note_duplicate(item, COPY)
    visit.keep(item, None)
    closed = visit.close()
    assert (closed.verdict.state, closed.documents) == (State.DUPLICATE, [])


@pytest.mark.parametrize(("kept", "state", "noted"), [(0, State.DUPLICATE, 1), (1, State.STORED, 2)])
def test_another_spiders_page_is_a_copy_if_all_its_items_are(kept, state, noted):
    visit = fetched(by_url=False)
    for _ in range(2):
        visit.note_duplicate({}, COPY)
    for _ in range(kept):
        visit.keep({}, None)
    closed = visit.close()
    assert (closed.verdict.state, len(closed.duplicates)) == (state, noted)


def test_a_retry_leaves_no_verdict():
    visit = fetched(by_url=True)
    visit.replace_by(Outlink(1, "http://a.test/", "a.test"), None)
    assert visit.close().verdict is None
