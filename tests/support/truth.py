"""The generated web, with the redirects and the withheld pages that a crawl of it should find."""

from dataclasses import dataclass
from functools import cached_property

from scrapy_forager.commands.web import generated


@dataclass(frozen=True, slots=True)
class Redirect:
    """A way to `target`. `paths` are the addresses that are left, in order, and `kinds` says how."""

    host: str
    paths: tuple[str, ...]
    kinds: tuple[str, ...]
    target: str

    @property
    def path(self) -> str:
        """The address that is linked."""
        return self.paths[0]


class KnownWeb(generated.GeneratedWeb):
    @cached_property
    def redirects(self):
        return [
            _redirect(site, number, part)
            for part in generated._ENTRANCES
            for site, number in self._playing(part)
        ]

    @cached_property
    def dead(self):
        return [
            self._oddity(site, number, generated._DEAD) for site, number in self._playing(generated._DEAD)
        ]

    @cached_property
    def blocked(self):
        """Pages that are linked and that robots.txt disallows."""
        return [
            self._oddity(site, number, generated._BLOCKED)
            for site, number in self._playing(generated._BLOCKED)
        ]

    @cached_property
    def noindex(self):
        return [
            self._oddity(site, number, generated._NOINDEX)
            for site, number in self._playing(generated._NOINDEX)
        ]


def _redirect(site, number, folder):
    folders = generated._chain_from(folder)
    paths = tuple(f"/{name}/{number}" for name in folders)
    kinds = tuple(generated._HOPS[name][0] for name in folders)
    return Redirect(site.frame.host, paths, kinds, generated._story_path(number))
