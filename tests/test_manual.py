"""The manual is held to the code."""

import re
from dataclasses import fields
from pathlib import Path

import scrapy_forager
from scrapy_forager.options import PREFIX, Options
from scrapy_forager.options.sites import SiteRule

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
SETTINGS = {PREFIX + option.name.upper() for option in fields(Options)}


def test_the_reference_lists_every_setting_site_key_and_public_name():
    keys = {key.name for key in fields(SiteRule)} - {"name"}

    assert set(re.findall(r"^\| `(FORAGER_\w+)` \|", REFERENCE, re.MULTILINE)) == SETTINGS
    assert {*keys, *scrapy_forager.__all__} <= set(re.findall(r"`(\w+)`", REFERENCE))


def test_no_page_names_a_setting_that_does_not_exist():
    assert {name for page in PAGES for name in re.findall(r"FORAGER_[A-Z_]+", page.read_text())} <= SETTINGS


def test_links_within_the_manual_lead_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
