"""Small sites for tests to crawl."""

from random import Random
from threading import Event

from scrapy_forager.commands.web.server import Reply

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]


def prose(name, words=200):
    """A text that shares nothing with that of another name."""
    random = Random(name)
    made = ["".join(random.choices(_SYLLABLES, k=random.randint(1, 3))) for _ in range(words)]
    return " ".join(f"{' '.join(made[at : at + 10]).capitalize()}." for at in range(0, words, 10))


def page(name, *links, head="", text=None):
    anchors = "".join(f'<li><a href="{link}">link</a>' for link in links)
    return (
        f"<!doctype html><html lang=en><head><title>{name}</title>{head}</head>"
        f"<body><nav><ul>{anchors}</ul></nav>"
        f"<main><h1>{name}</h1><p>{prose(name) if text is None else text}</p></main></body></html>"
    )


def moved(location, status=302, **headers):
    return Reply("", status, {"Location": location, **headers})


def answering(pages):
    """Answer from a dict whose keys are `/path` or `host/path`, and whose values are HTML, a Reply or a
    function of the hit. It may change between crawls. `{port}` in HTML or a header is the server's port.
    """

    def answer(hit):
        found = pages.get(hit.host + hit.path, pages.get(hit.path))
        found = found(hit) if callable(found) else found
        if found is None:
            return None
        reply = Reply(found) if isinstance(found, str) else found
        port = hit.headers["Host"].rpartition(":")[2]
        body = reply.body.replace("{port}", port) if isinstance(reply.body, str) else reply.body
        headers = {name: value.replace("{port}", port) for name, value in reply.headers.items()}
        return Reply(body, reply.status, headers, reply.delay)

    return answer


class Stalling:
    """A site that leaves its requests unanswered once it has had `after` of them, until it is let go."""

    def __init__(self, site, after):
        self._site, self._left = site, after
        self.stalled, self.go = Event(), Event()

    def __call__(self, hit):
        self._left -= 1
        if self._left < 0:
            self.stalled.set()
            self.go.wait(60)
        return self._site(hit)


def fetched(server):
    """The paths that a server was asked for, in order, without robots.txt."""
    return [hit.path for hit in server.hits if hit.path != "/robots.txt"]


def paths(items):
    return sorted("/" + item["url"].split("/", 3)[3] for item in items)
