from ipaddress import ip_network
from pathlib import Path

import pytest
from scrapy.settings import Settings

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Guess, Options

# The setting, what a module or `-s` gives, and what is read.
VALUES = {
    "a number as text": ("FORAGER_IP_DELAY", " 0.5", 0.5),
    "the lower bound": ("FORAGER_IP_DELAY", 0, 0),
    "the upper bound": ("FORAGER_DEDUPE_THRESHOLD", "1", 1),
    "a whole number with a point": ("FORAGER_IP_CONCURRENCY", "4.0", 4),
    "None is the default": ("FORAGER_IP_CONCURRENCY", None, 16),
    "no processes": ("FORAGER_PARSE_PROCESSES", "0", 0),
    "a path object": ("FORAGER_STORE", Path("crawl"), "crawl"),
    "an empty path": ("FORAGER_STORE", "", None),
    "names with commas": ("FORAGER_DEDUPE_FIELDS", "title, body,", ("title", "body")),
    "names as JSON": ("FORAGER_DEDUPE_FIELDS", ' ["title", "body"]', ("title", "body")),
    "names in a list": ("FORAGER_DEDUPE_KEY", ["sku"], ("sku",)),
    "no names": ("FORAGER_DEDUPE_FIELDS", "", ()),
    "an address and a range": (
        "FORAGER_DENY_IPS",
        "127.0.0.2,fd00::1/8",
        (ip_network("127.0.0.2/32"), ip_network("fd00::/8")),
    ),
    "every guess": ("FORAGER_GUESSES", "all", frozenset(Guess)),
}


@pytest.mark.parametrize(("name", "given", "expected"), VALUES.values(), ids=VALUES)
def test_a_value_is_read(name, given, expected):
    options = Options.from_settings(Settings({name: given}))

    assert getattr(options, name.removeprefix("FORAGER_").lower()) == expected


# The setting, its value, and what the message says after the setting's name.
BAD_VALUES = {
    "a unit": ("FORAGER_BANDWIDTH", "1MB", "must be a number above 0, not '1MB'"),
    "an excluded bound": ("FORAGER_BANDWIDTH", 0, "must be a number above 0"),
    "a percentage": ("FORAGER_DEDUPE_THRESHOLD", 80, "must be a number above 0 and at most 1, not 80"),
    "a negative number": ("FORAGER_IP_DELAY", "-1", "must be a number of at least 0"),
    "not a number": ("FORAGER_IP_DELAY", "nan", "must be a number"),
    "infinity": ("FORAGER_IP_DELAY", "inf", "must be a number"),
    "too large for a float": ("FORAGER_IP_DELAY", 10**400, "must be a number"),
    "a truth value": ("FORAGER_BANDWIDTH", True, "must be a number"),
    "a list for a number": ("FORAGER_IP_DELAY", [1], "must be a number"),
    "a fraction": ("FORAGER_IP_CONCURRENCY", 1.5, "must be a whole number"),
    "negative processes": ("FORAGER_PARSE_PROCESSES", -1, "must be a number of at least 0"),
    "no requests at once": ("FORAGER_IP_CONCURRENCY", 0, "must be a number of at least 1"),
    "a number for a path": ("FORAGER_STORE", 1, "must be a path"),
    "a truth value for names": ("FORAGER_DEDUPE_FIELDS", True, "must be a list of names"),
    "a number among names": ("FORAGER_DEDUPE_FIELDS", ["body", 1], "must be a list of names"),
    "names that can be read only once": ("FORAGER_DENY_IPS", iter(["127.0.0.2"]), "must be a list"),
    "a Python list as text": ("FORAGER_DEDUPE_FIELDS", "['body']", "is not valid JSON"),
    "a host for an address": ("FORAGER_ALLOW_IPS", "a.test", "must list address ranges"),
    "too long a prefix": ("FORAGER_DENY_IPS", "127.0.0.0/33", "must list address ranges"),
    "a list for a dict": ("FORAGER_SITES", ["a.test"], "must be a dict"),
    "a misspelt guess": (
        "FORAGER_GUESSES",
        "canonicle",
        "does not know 'canonicle'. Did you mean canonical?",
    ),
    "bounds that cross": ("FORAGER_REVISIT_MIN", 10**9, "must not be greater than FORAGER_REVISIT_MAX"),
}


@pytest.mark.parametrize(("name", "given", "message"), BAD_VALUES.values(), ids=BAD_VALUES)
def test_a_bad_value_is_named(name, given, message):
    with pytest.raises(ForagerError) as raised:
        Options.from_settings(Settings({name: given}))

    assert str(raised.value).startswith(f"{name} {message}")


MISSPELT = {
    "FORAGER_DEDUP_FIELDS": "Did you mean FORAGER_DEDUPE_FIELDS?",
    "FORAGER_ALLOW_IP": "Did you mean FORAGER_ALLOW_IPS?",
    "forager_store": "Did you mean FORAGER_STORE?",
    "FORAGER_NOTHING_LIKE_ANY_OF_THEM": "The choices are FORAGER_STORE,",
}


@pytest.mark.parametrize(("name", "help_"), MISSPELT.items(), ids=MISSPELT)
def test_a_misspelt_setting_is_refused(name, help_):
    with pytest.raises(ForagerError) as raised:
        Options.from_settings(Settings({name: None}))

    assert str(raised.value).startswith(f"There is no setting {name}. {help_}")


def test_scrapys_own_settings_leave_the_defaults():
    assert Options.from_settings(Settings({"FORAGERS": 3})) == Options()
