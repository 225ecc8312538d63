"""Which guesses act where, and the advice about those that would have acted."""

import logging
from collections import Counter

from scrapy import signals
from scrapy.crawler import Crawler

from scrapy_forager.model.visits import NOTICED
from scrapy_forager.options import Guess, Options
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import host_of, url_key

logger = logging.getLogger(__name__)

_LOOKED_LIKE = {
    Guess.ALIAS: "had parameters that change nothing",
    Guess.TRAP: "looked like part of a trap",
    Guess.THIN: "were empty, or shells for scripts to fill",
    Guess.CHEATING: "looked written to cheat search engines",
}


class Guesses:
    def __init__(self, crawler: Crawler, options: Options, *, is_trial: bool) -> None:
        self._crawler, self._options, self._is_trial = crawler, options, is_trial
        self._advice: Counter[str] = Counter()
        crawler.signals.connect(self._log_advice, signals.engine_stopped)

    def acts_on(self, guess: Guess, host: str) -> bool:
        return guess in self._options.guesses_for(host) and not self._is_trial

    def page_key(self, url: str) -> int:
        """The key under which the `forager` spider knows a page."""
        plain = without_tracking(url)
        return url_key(plain if plain != url and self.acts_on(Guess.ALIAS, host_of(url)) else url)

    def advise(self, name: str, advice: str | None, number: int = 1) -> None:
        """Count a guess that was not acted on. `advice` has a `%d` and is logged at the close."""
        self._crawler.stats.inc_value(f"forager/{NOTICED}{name}", number)
        if advice:
            self._advice[advice] += number

    def count_unheeded(self, guess: Guess, number: int = 1) -> None:
        advice = f"Pages that {_LOOKED_LIKE[guess]}: %d. To leave them out, add '{guess}' to FORAGER_GUESSES."
        # If it is among the guesses, the owner has turned it off for this site.
        self.advise(guess, None if guess in self._options.guesses else advice, number)

    def _log_advice(self) -> None:
        for advice, number in self._advice.items():
            logger.info(advice, number)
