"""The store on Redis.

Any worker may change any record, as when it finds a link to another's host. A commit names the version
of each record that it read; where Redis has a later one, the two are merged and the commit is sent again.
"""

import json
import logging
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any

import numpy as np

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import (
    NO_REASON,
    Batch,
    Document,
    HostQueue,
    LogEntry,
    Message,
    PageLinks,
    State,
    UrlRecord,
    Versions,
)
from scrapy_forager.store import page_links
from scrapy_forager.store.base import PORTION, Edges, HostRater, Nodes, Store, batched, best_alone
from scrapy_forager.store.damage import UNREADABLE, Damage, as_fields
from scrapy_forager.store.format import (
    CHANGE_ROW,
    CRAWL_STATE,
    HOST_METADATA,
    MIGRATING,
    RECORDS,
    SITE_STATE,
    TEXT_DIRECTORY,
    VERSION,
)
from scrapy_forager.store.migration import migrate, upgrade
from scrapy_forager.store.packing import pack, unpack
from scrapy_forager.store.redis import rows
from scrapy_forager.store.redis.bodies import Bodies, from_plain, plain
from scrapy_forager.store.redis.cluster import RedisCluster
from scrapy_forager.store.redis.connection import Connection, text
from scrapy_forager.store.redis.merging import merged
from scrapy_forager.store.redis.rows import Writes, pack_key, pack_score, unpack_key

logger = logging.getLogger(__name__)

_LOCK_LIFE = 15.0  # for how long a worker that is killed while it migrates holds up the next


class RedisStore(Store):
    cluster: RedisCluster

    def __init__(self, connection: Connection, text_directory: Path | None, *, writable: bool) -> None:
        self._server = connection.server
        self._damage = Damage()
        self.cluster = RedisCluster(connection, self._damage)
        self._call = self.cluster.call
        self._released: list[str] = []
        [known] = self._values(CRAWL_STATE, [TEXT_DIRECTORY])
        self._bodies = Bodies(text_directory or (Path(json.loads(known)) if known else None))
        if not writable:
            self.is_outdated = connection.is_earlier_format or self._is_marked()
            return
        if connection.is_earlier_format:
            self._begin_migration(connection.name)
        if text_directory and not known:
            self.commit(Batch(crawl_state={TEXT_DIRECTORY: str(text_directory)}))
        if self._is_marked():
            lock = self._server.client.lock(f"{connection.prefix}migration", _LOCK_LIFE)
            with self._server.errors(), lock:
                if self._is_marked():  # another worker may have finished meanwhile
                    migrate(self, connection.name, lock.reacquire)

    def _is_marked(self) -> bool:
        return self._values(CRAWL_STATE, [MIGRATING]) == [b"true"]

    def _begin_migration(self, name: str) -> None:
        """A live worker soon renews its lease, and that of a killed one runs out."""
        args = {"version": VERSION, "mark": MIGRATING}
        first = last = self._call("begin_migration", args)
        if first:
            logger.info("Waiting to see whether an earlier release still crawls with %s.", name)
        while last:
            if float(last) > float(first):
                raise ForagerError(
                    f"Workers of an earlier scrapy-forager are crawling with {name}, which this one has to"
                    " migrate. It was left untouched. Stop them all, and start again: the crawl resumes."
                )
            time.sleep(0.2)
            last = self._call("begin_migration", args)

    def close(self) -> None:
        with suppress(ForagerError):  # then its lease runs out
            self.cluster.leave({})
        self._server.client.close()

    def in_use(self) -> bool:
        return bool(self._call("workers"))

    def commit(self, batch: Batch, rate_host: HostRater = best_alone) -> None:
        documents = {document.key: document for document in batch.documents}
        pages = [pack_key(key) for key in (*batch.dropped_documents, *documents)]
        replaced = []
        if self._bodies.directory:
            replaced = self._values("documents", pages)
            replaced += self._values("versions", map(pack_key, batch.versions))
            replaced += self._values("link_wordings", map(pack_key, batch.page_links))
        bodies = {key: self._bodies.write(plain(document)) for key, document in documents.items()}
        packed = [
            (pack_key(key), b"".join(map(pack_key, d.bands)), bodies[key]) for key, d in documents.items()
        ]
        versions = {key: self._bodies.write(pack(some)) for key, some in batch.versions.items() if some}
        wordings = {
            key: self._bodies.write(page_links.pack_wording(key, links))
            for key, links in batch.page_links.items()
            if links.keys
        }
        for host, waiting, best in self._write(batch, packed, versions=versions, wordings=wordings):
            self.cluster.host_scores[text(host)] = pack_score(rate_host(rows.unpack_score(best), waiting))
        self._bodies.delete(set(replaced).difference(bodies.values(), versions.values(), wordings.values()))

    def _write(
        self,
        batch: Batch,
        documents: Sequence[Any],
        deleted: Collection[int] = (),
        versions: Mapping[int, bytes] = {},
        wordings: Mapping[int, bytes] = {},
    ) -> list[Any]:
        """Give the hosts that were changed and have URLs waiting: how many, and the best one's score."""
        records = list({record.key: record for record in batch.records}.values())
        args: dict[str, Any] = {
            "keys": [pack_key(record.key) for record in records],
            "crawl_state": {name: json.dumps(value) for name, value in batch.crawl_state.items()},
            "tallies": batch.tallies,
            "dropped": list(map(pack_key, batch.dropped_documents)),
            "documents": documents,
            "delivered": batch.delivered,
            "changes": [
                (pack_key(one.key), one.at, pack(CHANGE_ROW.to_row(one)[:-1])) for one in batch.changes
            ],
        }
        while True:
            writes = Writes()
            for record in records:
                writes.save(record, None if record.key in deleted else rows.pack_record(record))
            self._add_loose_parts(batch, writes)
            for key, links in batch.page_links.items():
                writes.put("page_links", pack_key(key), page_links.pack_targets(links.keys))
                writes.put("link_wordings", pack_key(key), wordings.get(key))
            for key in batch.versions:
                writes.put("versions", pack_key(key), versions.get(key))
            args["versions"] = [record.as_read[: rows.VERSION_SIZE] for record in records]
            args["counts"] = {field: amount for field, amount in writes.counts.items() if amount}
            args["writes"], args["hosts"] = writes.commands(), list(writes.hosts)
            changed, queues = self._call("commit", args)
            if not changed:
                return list(queues)
            for at, row in changed:
                mine = records[at]
                if theirs := self._record(pack_key(mine.key), row):
                    records[at] = merged(self._record(pack_key(mine.key), mine.as_read), mine, theirs)
                    continue
                if row:
                    self._discard(pack_key(mine.key), row, mine.host)
                mine.as_read = b""

    def _record(self, key: bytes, row: bytes) -> UrlRecord | None:
        try:
            record = self._damage.mended(rows.unpack_record(row)) if row else None
        except UNREADABLE:
            self._damage.name(f"the URL with the key {unpack_key(key)}")
            return None
        return upgrade(record) if record and self.is_outdated else record

    def _records(self, keys: Iterable[bytes]) -> list[UrlRecord]:
        keys = list(keys)
        return list(filter(None, map(self._record, keys, self._values(RECORDS, keys))))

    def _in_turn(self, keys: list[bytes], found: list[bytes], host: str | None = None) -> list[UrlRecord]:
        """Records whose turn has come. One that cannot be read would stay first in line for ever."""
        records = []
        for key, row in zip(keys, found, strict=True):
            if record := self._record(key, row):
                records.append(record)
            else:
                self._discard(key, row, host)
        return records

    def _discard(self, key: bytes, row: bytes, host: str | None) -> None:
        """Its URL is new to the crawl when a link next leads to it."""
        self._call("discard", {"key": key, "row": row, "host": host})

    def _add_loose_parts(self, batch: Batch, writes: Writes) -> None:
        for key, links in batch.links.items():
            writes.add("HSET", "links", pack_key(key), page_links.pack_targets(links))
        for name, value in batch.site_state.items():
            writes.put(SITE_STATE, name, None if value is None else json.dumps(value))
        for host in writes.hosts.difference(note.name for note in batch.hosts):
            if region := self.cluster.region_of(host, None):
                writes.put("host_regions", host, region)
        for note in batch.hosts:
            writes.hosts.add(host := note.name)
            writes.put(HOST_METADATA, host, json.dumps(note.metadata))
            writes.put("host_rests", host, note.resume_at)
            writes.put("host_regions", host, self.cluster.region_of(host, note.metadata.get("address")))

    def start_afresh(self) -> None:
        for portion in batched(self._records_after(None), PORTION):
            # What was unknown throughout the last run is not coming back.
            deleted = {record.key for record in portion if record.state is State.UNKNOWN}
            for record in portion:
                record.state, record.reason, record.waiting = State.UNKNOWN, NO_REASON, False
                record.request = record.target = record.similarity = record.due = None
            self._write(Batch(portion), (), deleted)
        if self._bodies.directory:
            self._bodies.delete(value for _, value in self._scan("documents"))
            self._bodies.delete(value for _, value in self._scan("link_wordings"))
        self._call("unlink", ["page_links", "link_wordings"])
        self._call("unlink", ["links", "documents", "document_bands", "bands"])

    def purge(self, keys: Collection[int]) -> None:
        """A failed commit or a kill leaves files that nothing names. Other spiders may share the folder."""
        if self._bodies.directory:
            stores = (
                RedisStore(Connection(self._server, spider, create=False), None, writable=False)
                for spider in self._server.spiders()
            )
            named = {value for store in stores for value in store._named_bodies()}
            for files in batched(self._bodies.files_other_than(named), PORTION):
                self._bodies.delete_those_of(keys, files)
                self.in_use()  # which renews the lease

    def _named_bodies(self) -> Iterator[bytes]:
        for name in ("documents", "versions", "link_wordings") if self._bodies.directory else ():
            yield from (value for _, value in self._scan(name))

    def crawl_state(self) -> dict[str, Any]:
        found = ((text(name), value) for name, value in self._scan(CRAWL_STATE))
        return self._damage.decoded("crawl state", (pair for pair in found if pair[0] != TEXT_DIRECTORY))

    def site_state(self, names: Collection[str]) -> dict[str, Any]:
        found = zip(names, self._values(SITE_STATE, names), strict=True)
        return self._damage.decoded("site state", (pair for pair in found if pair[1]))

    def site_state_from(self, start: str) -> Iterator[tuple[str, Any]]:
        found = self._scan(SITE_STATE, re.sub(r"[][*?\\]", r"\\\g<0>", start) + "*")
        for name, value in found:
            yield from self._damage.decoded("site state", [(text(name), value)]).items()

    def send(self, messages: Sequence[Message]) -> None:
        self._call("send", [json.dumps(message) for message in messages])

    def inbox(self, after: int, limit: int) -> list[tuple[int, Message]]:
        found = self._call("inbox", {"after": after, "limit": limit})
        return list(map(tuple, self._damage.decoded("message", ((m[:40], m) for m in found)).values()))

    def lease(self, limit: int, now: float, above: tuple[int, float] | None = None) -> list[HostQueue]:
        cluster, released, self._released = self.cluster, self._released, []
        args = {
            "released": released,
            "now": now,
            "limit": limit,
            "above": above and {"order": -above[0], "member": pack_score(above[1])},
            "rooms": [{"regions": regions, "hosts": min(room, limit)} for regions, room in cluster.rooms],
            "barred": dict.fromkeys(cluster.lost, True),
            "barred_count": len(cluster.lost),
        }
        queues = []
        for host, waiting, metadata, held_until, is_takeover in self._call("lease", args):
            cluster.takeovers += is_takeover
            queues.append(queue := self._damage.host_queue(text(host), waiting, metadata))
            if held_until:
                queue.metadata["held_until"] = float(held_until)
        # If its lease lapsed in this very call, it may have taken back hosts that it has yet to give up.
        cluster.held.update(queue.name for queue in queues if queue.name not in cluster.lost)
        self._released += [queue.name for queue in queues if queue.name in cluster.lost]
        return [queue for queue in queues if queue.name not in cluster.lost]

    def release(self, hosts: Collection[str]) -> None:
        self._released += hosts  # with the next lease
        self.cluster.held.difference_update(hosts)
        self.cluster.lost.difference_update(hosts)

    def wake_hosts(self) -> None:
        self._call("wake_hosts")

    def heads(self, limits: Mapping[str, int]) -> dict[str, tuple[int, list[UrlRecord]]]:
        heads = {}
        for name, waiting, keys, found in self._call("heads", limits) if limits else ():
            host = text(name)
            heads[host] = waiting, (records := self._in_turn(keys, found, host))
            if len(records) < len(keys):
                heads |= self.heads({host: limits[host]})
        return heads

    def next_resume(self) -> float | None:
        soonest = self._call("next_resume")
        return None if soonest is False else float(soonest)

    def due(self, now: float, limit: int) -> list[UrlRecord]:
        return self._in_turn(*self._call("due", {"now": now, "limit": limit}))

    def records(self, keys: Collection[int]) -> dict[int, UrlRecord]:
        return {record.key: record for record in self._records(map(pack_key, keys))}

    def record_for_url(self, url_key: int) -> UrlRecord | None:
        keys = filter(None, [pack_key(url_key), *self._values("by_url", [pack_key(url_key)])])
        return max(self._records(keys), key=lambda record: record.number, default=None)

    def copies_of(self, keys: Collection[int]) -> list[UrlRecord]:
        return list(self.records(list(chain.from_iterable(self._sharing("copies", keys, -1)))).values())

    def scan(
        self, states: Collection[State], after: int | None, limit: int, codes: Collection[Code] = ()
    ) -> list[UrlRecord]:
        may_have = re.compile("|".join(codes).encode()).search  # far quicker than reading a row
        read = (self._record(key, row) for key, row in self._in_order(RECORDS, after) if may_have(row))
        found = (record for record in read if record and record.state in states)
        return list(islice((one for one in found if not codes or one.reason.code in codes), limit))

    def links(self, keys: Collection[int]) -> dict[int, list[int]]:
        found = zip(keys, self._values("links", map(pack_key, keys)), strict=True)
        whole = ((key, self._whole(key, links)) for key, links in found if links is not False)
        return {key: np.frombuffer(links, "<i8").tolist() for key, links in whole}

    def page_links(self, keys: Collection[int]) -> dict[int, PageLinks]:
        pages = {}
        found = self._call("page_links", list(map(pack_key, keys)))
        for key, targets, wording in zip(keys, *found, strict=True):
            try:
                if wording and (words := self._bodies.read(wording)):
                    pages[key] = page_links.unpack_links(targets, words)
            except UNREADABLE:
                self._damage.name_links(key)
        return pages

    def referrers(self, key: int) -> list[int]:
        found: set[int] = set()
        target = page_links.pack_targets([key])
        for name in self._link_tables():
            cursor = None
            while cursor != b"0":
                cursor, pages = self._call("referrers", {"name": name, "cursor": cursor or 0, "key": target})
                found.update(map(unpack_key, pages))
        return sorted(found)

    def _whole(self, key: int, links: bytes) -> bytes:
        if len(links) % 8:
            self._damage.name_links(key)
            return b""
        return links

    def documents(self, keys: Collection[int]) -> dict[int, Document]:
        pages = list(map(pack_key, keys))
        return {d.key: d for d in self._read(zip(pages, self._values("documents", pages), strict=True))}

    def sharing(self, bands: Collection[int], limit: int) -> list[list[int]]:
        return self._sharing("bands", bands, limit)

    def changes(self, beyond: int | None, limit: int, *, backwards: bool = False) -> list[LogEntry]:
        start = f"({beyond}" if beyond is not None else "+inf" if backwards else "-inf"
        args = {"start": start, "limit": limit, "backwards": backwards}
        return self._entries(self._call("changes", args))

    def changes_of(self, keys: Collection[int]) -> list[LogEntry]:
        return self._entries(self._call("changes_of", list(map(pack_key, keys)))) if keys else []

    def _entries(self, members: Iterable[bytes]) -> list[LogEntry]:
        entries = []
        for at, _, row in (member.partition(b" ") for member in members):
            try:
                entries.append(CHANGE_ROW.from_row(LogEntry, [*unpack(row), int(at)]))
            except UNREADABLE:
                self._damage.name(f"the change at {at[:20]!r}")
        return entries

    def await_commit(self) -> None:
        """Nothing is read while a script runs."""

    def versions(self, keys: Collection[int]) -> dict[int, Versions]:
        versions = {}
        for key, value in zip(keys, self._values("versions", map(pack_key, keys)), strict=True):
            try:
                if value and (body := self._bodies.read(value)):
                    versions[key] = list(map(as_fields, unpack(body)))
            except UNREADABLE:
                self._damage.name_versions(key)
        return versions

    def nodes(self, after: int | None, limit: int) -> Nodes:
        known = (record for record in self._records_after(after) if record.state is not State.UNKNOWN)
        followed = (record for record in known if record.state is not State.SKIPPED or record.history)
        nodes = list(islice(followed, limit))
        return Nodes(
            np.array([node.key for node in nodes], np.int64),
            [node.host for node in nodes],
            np.array([node.rank for node in nodes], np.float32),
            np.array([node.waiting for node in nodes], np.bool_),
            np.array([(n.key, n.target) for n in nodes if n.target is not None], np.int64).reshape(-1, 2),
        )

    def edges(self, after: int | None, limit: int, *, of_page_links: bool = False) -> Edges:
        found = islice(self._in_order("page_links" if of_page_links else "links", after), limit)
        pages = [(key, self._whole(unpack_key(key), links)) for key, links in found]
        return Edges(
            np.array([unpack_key(key) for key, _ in pages], np.int64),
            np.array([len(links) // 8 for _, links in pages], np.int64),
            np.frombuffer(b"".join(links for _, links in pages), "<i8"),
        )

    def all_documents(self) -> Iterator[Document]:
        return self._read(self._scan("documents"))

    def counts(self) -> dict[str, dict[State, int]]:
        counts: dict[str, dict[State, int]] = defaultdict(dict)
        for field, count in self._scan("counts"):
            state, _, host = text(field).partition(" ")
            counts[host][State(state)] = int(count)
        return dict(counts)

    def hosts(self) -> list[HostQueue]:
        hosts = []
        for portion in batched(self._scan(HOST_METADATA), PORTION):
            counts = self._call("waiting_on", [host for host, _ in portion])
            for (host, metadata), waiting in zip(portion, counts, strict=True):
                hosts.append(self._damage.host_queue(text(host), waiting, metadata))
        return hosts

    def _read(self, pages: Iterable[tuple[bytes, Any]]) -> Iterator[Document]:
        for page, value in pages:
            try:
                body = None if value is False else self._bodies.read(value)
                document = None if body is None else from_plain(body)
            except UNREADABLE:
                self._damage.name_page(unpack_key(page), next(iter(self._records([page])), None))
                continue
            if document:
                yield document

    def _values(self, name: str, fields: Iterable[str | bytes]) -> list[Any]:
        """What a hash holds for each field; False where it holds nothing."""
        fields = list(fields)
        return list(self._call("values", {"name": name, "fields": fields})) if fields else []

    def _sharing(self, name: str, starts: Collection[int], limit: int) -> list[list[int]]:
        args = {"name": name, "starts": list(map(pack_key, starts)), "limit": limit}
        return [list(map(unpack_key, keys)) for keys in self._call("sharing", args)] if starts else []

    def _scan(self, name: str, pattern: str = "*") -> Iterator[tuple[bytes, bytes]]:
        cursor, seen = None, set()
        while cursor != b"0":
            cursor, flat = self._call("scan", {"name": name, "cursor": cursor or 0, "pattern": pattern})
            for field, value in zip(flat[::2], flat[1::2], strict=True):
                if field not in seen:  # a hash that shrinks meanwhile repeats some
                    seen.add(field)
                    yield field, value

    def _in_order(self, name: str, after: int | None) -> Iterator[tuple[bytes, bytes]]:
        """What a hash holds for the records' keys, in their order."""
        start = b"-" if after is None else b"(" + pack_key(after)
        while True:
            keys, values = self._call("stretch", {"name": name, "after": start, "limit": PORTION})
            yield from (pair for pair in zip(keys, values, strict=True) if pair[1] is not False)
            if len(keys) < PORTION:
                return
            start = b"(" + keys[-1]

    def _records_after(self, after: int | None) -> Iterator[UrlRecord]:
        return filter(None, starmap(self._record, self._in_order(RECORDS, after)))
