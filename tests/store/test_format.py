"""Each layout covers its class, and what a kept store holds is saved again as it was."""

import json
from inspect import signature

import pytest

from scrapy_forager.middlewares.soft404.prober import restored_site, saved_site
from scrapy_forager.model.edits import Edit
from scrapy_forager.model.records import LogEntry, UrlRecord
from scrapy_forager.model.template import Sample
from scrapy_forager.pages.forms.model import Form, Input
from scrapy_forager.policies.bans import Bans
from scrapy_forager.policies.forms.answers import Answer
from scrapy_forager.policies.forms.progress import FoundForm, OpenQuery, Progress
from scrapy_forager.policies.forms.querying import Asked
from scrapy_forager.policies.forms.templates import Template
from scrapy_forager.policies.forms.words import Vocabulary
from scrapy_forager.policies.junk.parameters import Rules, _Rule
from scrapy_forager.policies.junk.soft404 import notices
from scrapy_forager.policies.junk.soft404.sites import Place
from scrapy_forager.policies.junk.traps import _Tally
from scrapy_forager.policies.logins import Witness
from scrapy_forager.policies.pulse import Pulse, Trouble
from scrapy_forager.policies.rendering.sampling import Renderings
from scrapy_forager.policies.revisits.clusters import Clusters
from scrapy_forager.policies.revisits.histogram import Histogram
from scrapy_forager.policies.revisits.lastmod import TrackRecord
from scrapy_forager.policies.revisits.profiles import Profile
from scrapy_forager.policies.revisits.quota import Quota
from scrapy_forager.policies.revisits.rates import History
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.policies.revisits.stalls import StallWatch
from scrapy_forager.policies.scope.spec import CrawlSpec, SeedRecord
from scrapy_forager.scheduler_ext.runs.feeds import Checkpoint
from scrapy_forager.store import format as stored
from scrapy_forager.store.cluster import WorkerStatus
from support import kept

CLASSES = {
    stored.CHANGE_ROW: LogEntry,
    stored.WORKER_STATUS_ROW: WorkerStatus,
    stored.SEED_ROW: SeedRecord,
    stored.CLUSTERS_ROW: Clusters,
    stored.HISTOGRAM_ROW: Histogram,
    stored.QUOTA_ROW: Quota,
    stored.STALLS_ROW: StallWatch,
    stored.HISTORY_ROW: History,
    stored.DATES_ROW: TrackRecord,
    stored.SAMPLE_ROW: Sample,
    stored.RENDERINGS_ROW: Renderings,
    stored.FORM_ANSWER_ROW: Answer,
    stored.WITNESS_ROW: Witness,
    stored.PULSE_KEYS: Pulse,
    stored.TROUBLE_ROW: Trouble,
    stored.BANS_KEYS: Bans,
    stored.EDIT_KEYS: Edit,
    stored.SPEC_KEYS: CrawlSpec,
    stored.PROFILE_KEYS: Profile,
    stored.TALLY_KEYS: _Tally,
    stored.RULE_KEYS: _Rule,
    stored.PLACE_KEYS: Place,
    stored.PROBE_KEYS: notices.Answer,
    stored.FOUND_FORM_KEYS: FoundForm,
    stored.FORM_KEYS: Form,
    stored.INPUT_KEYS: Input,
    stored.ASKED_KEYS: Asked,
    stored.OPEN_QUERY_KEYS: OpenQuery,
    stored.TEMPLATE_KEYS: Template,
    stored.VOCABULARY_KEYS: Vocabulary,
}
KEPT = json.loads((kept.FOLDER / "1" / "expected-sqlite.json").read_text())["records"]["forager"]
SITE_STATE = KEPT["lore"]
RECORDS = list(KEPT["entries"].values())
METADATA = [json.loads(record["memo"] or "{}") for record in RECORDS]


def of_kind(kind):
    return [value for name, value in SITE_STATE.items() if name.startswith(f"{kind} ")]


def remembered(key):
    return [values[key] for values in METADATA if key in values]


def with_later_fields(site):
    """These were added, with defaults, after the store was kept."""
    later = {"is_permanent": False, "sets_task": False}
    return {url: place | {"answers": [later | a for a in place["answers"]]} for url, place in site.items()}


def without_keep(spec):
    """Format 1 has no such pattern."""
    assert spec.pop("keep") == []
    return spec


SAVED_AGAIN = {
    "record": (
        RECORDS,
        lambda v: stored.RECORD_ROW.save(stored.record_from_row([v[n] for n in stored.RECORD_ROW.names])),
    ),
    "spec": ([KEPT["facts"]["spec"]], lambda v: without_keep(stored.SPEC_KEYS.load(CrawlSpec, v).saved())),
    "plan": (remembered(stored.PLAN), lambda v: Plan.of({stored.PLAN: v}).saved()),
    "asked": (remembered(stored.ASKED), lambda v: stored.ASKED_KEYS.save(stored.ASKED_KEYS.load(Asked, v))),
    "profile": (of_kind(stored.REVISITS), lambda v: Profile.restore(v).saved()),
    "dates": (
        [[2.5, 1.0]],  # the kept store has none
        lambda v: stored.DATES_ROW.to_row(stored.DATES_ROW.from_row(TrackRecord, v)),
    ),
    "parameters": ([v["parameters"] for v in of_kind(stored.JUNK)], lambda v: Rules(v).saved()),
    "soft-404": (
        list(map(with_later_fields, of_kind(stored.SOFT_404))),
        lambda v: saved_site(restored_site(v, now=0)),
    ),
    "form": (of_kind(stored.FORM), lambda v: FoundForm.restore(v).saved()),
    "progress": (
        of_kind(stored.PROGRESS),
        lambda v: Progress(FoundForm(Form("", []), "", [], []), [], v).saved(),
    ),
}


@pytest.mark.parametrize("layout", CLASSES, ids=lambda layout: CLASSES[layout].__name__)
def test_a_layout_has_the_fields_of_its_class(layout):
    assert sorted(layout.attributes) == sorted(signature(CLASSES[layout]).parameters)


def test_every_layout_is_checked():
    layouts = {value for value in vars(stored).values() if isinstance(value, stored.Layout)}

    assert layouts == {*CLASSES, stored.RECORD_ROW, stored.SIGNALS_ROW}
    assert (
        stored.SIGNALS_ROW.save(UrlRecord("", "")).items()
        <= stored.RECORD_ROW.save(UrlRecord("", "")).items()
    )


def test_a_checkpoint_keeps_its_order():
    assert Checkpoint(start=0, offset=1, digest=2, items=3, columns=4, end=5) == (0, 1, 2, 3, 4, 5)


def test_the_stored_names_and_order_are_not_those_of_the_class():
    layout = stored.Layout(wrong="first", right="second")
    record = TrackRecord(right=1, wrong=2)

    assert (layout.to_row(record), layout.save(record)) == ((2, 1), {"first": 2, "second": 1})
    assert layout.from_row(TrackRecord, [2, 1]) == layout.load(TrackRecord, layout.save(record)) == record


@pytest.mark.parametrize("kind", SAVED_AGAIN)
def test_a_kept_value_is_saved_as_it_was_loaded(kind):
    values, again = SAVED_AGAIN[kind]

    assert values
    assert json.loads(json.dumps(list(map(again, values)))) == values
