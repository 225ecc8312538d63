"""How many planted reprints are dropped, whether a distinct page is lost, and what that costs.

    python benchmarks/reprints.py [--articles FOLDER] [--sites]

Real passages are put in the frame of one site, and again, lightly edited, in the frame of another. All
pages of a language then meet in random order, as in a crawl. `--sites` also lists every pair that is
merged within four real sites, for reading. The texts are in Debian's debian-handbook, python3.11-doc,
postgresql-doc-15 and python-django-doc.
"""

import argparse
import gzip
import json
import math
import re
import sys
import time
from collections import defaultdict
from html import escape
from pathlib import Path
from random import Random

from turbohtml import parse

from scrapy_forager.commands.web.frames import Article, Frame
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.minhash import tokenise
from scrapy_forager.policies.duplicates.comparison import likeliest
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score, similarity

DOCS = Path("/usr/share/doc")
HANDBOOK = DOCS / "debian-handbook/html"
SITES = {name: DOCS / name / "html" for name in ("python3.11", "postgresql-doc-15", "python-django-doc")}
SITES["debian-handbook zh-CN"] = HANDBOOK / "zh-CN"

THRESHOLD = 0.8
# The same edits take more from a short passage than from one as long as a typical article.
ARTICLE_GOAL, SHORT_GOAL = 0.98, 0.95
ARTICLE_WORDS, SHORT_WORDS = 550, 300
CHANGED_WORDS = 3
SHORTENED_TO = 2 / 3

# The letters of each language, since parts of a translation are still English, and its source line.
LANGUAGES = {
    "en-US": (r"[A-Za-z]", "This article first appeared in {} and is reprinted with permission."),
    "zh-CN": (r"[\u4e00-\u9fff]", "本文转载自{}，版权归原作者所有。"),
    "ja-JP": (r"[\u3040-\u30ff\u4e00-\u9fff]", "この記事は{}から許可を得て転載しています。"),
    "ru-RU": (r"[А-яЁё]", "Статья впервые опубликована в {} и перепечатана с разрешения."),
}
WORD = re.compile(r"[A-Za-zА-яЁё]+|[\u3040-\u30ff\u4e00-\u9fff]{2}")
SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=[。！？])")


def handbook_passages(language, words):
    """Runs of translated paragraphs, none used twice."""
    letters = re.compile(LANGUAGES[language][0])
    seen, passage = set(), []
    for path in sorted((HANDBOOK / language).glob("*.html")):
        for element in parse(path.read_text("utf-8")).select("div.para"):
            text = " ".join(element.text.split())
            if text in seen or element.select_one("div.para") or len(letters.findall(text)) <= len(text) / 2:
                continue
            seen.add(text)
            passage.append(text)
            if length_of(passage) >= words:
                yield passage
                passage = []


def article_passages(folder, shortest, longest):
    for article in json.loads((folder / "ground-truth.json").read_text("utf-8")).values():
        passage = [line for line in article["articleBody"].splitlines() if line.strip()]
        if shortest <= length_of(passage) < longest:
            yield passage


def length_of(passage):
    return tokenise(" ".join(passage)).words


def edited(passage, source_line, random):
    """The passage less one sentence, with a few words changed and its source named."""
    paragraphs = [list(filter(None, SENTENCE_END.split(paragraph))) for paragraph in passage]
    trimmed = random.choice([sentences for sentences in paragraphs if len(sentences) > 1] or paragraphs)
    trimmed.pop(random.randrange(len(trimmed)))
    text = "\n".join(map("".join, paragraphs))
    for _ in range(CHANGED_WORDS):
        old, new = random.sample(list(WORD.finditer(text)), 2)
        text = text[: old.start()] + new[0] + text[old.end() :]
    return [*text.splitlines(), source_line]


def shortened(passage, source_line, random):
    """The passage edited likewise, after the end of it is cut off."""
    sentences = SENTENCE_END.split("\n".join(passage))
    return edited(
        "".join(sentences[: math.ceil(len(sentences) * SHORTENED_TO)]).splitlines(), source_line, random
    )


def content_of(html):
    page = Page(html, "http://site.test/")
    return Content(page.title, page.text)


def framed(frame, language, title, passage):
    menu = [(f"/{name}", name.title()) for name in ("news", "sport", "weather", "culture", "contact")]
    links = [(f"/{number}", f"Most read on {frame.name}, number {number}") for number in range(5)]
    article = Article(language, escape(title), [escape(paragraph) for paragraph in passage])
    return content_of(frame.render(article, menu=menu, links=links))


def merges(pages):
    """Do as a crawl does with (name, site, content): yield the names of a dropped and a kept page."""
    by_band = defaultdict(list)
    for number, (name, site, content) in enumerate(pages):
        for candidate in likeliest(by_band[band] for band in content.bands):
            kept_name, kept_site, kept = pages[candidate]
            if score := duplicate_score(content, kept, same_site=site == kept_site, threshold=THRESHOLD):
                yield name, kept_name, score
                break
        else:
            for band in content.bands:
                by_band[band].append(number)


def plant(language, passages, edit, random):
    """Count the reprints planted, dropped and edited below the threshold, and the distinct pages lost."""
    frames = [Frame(number) for number in range(6)]
    pages, far = [], set()
    for number, passage in enumerate(passages):
        source, reprinter = random.sample(frames, 2)
        title = passage[0][:40]
        reprint = edit(passage, LANGUAGES[language][1].format(source.name), random)
        if similarity(Content("", "\n".join(reprint)), Content("", "\n".join(passage))) < THRESHOLD:
            far.add(number)
        pages.append((number, source.host, framed(source, language, title, passage)))
        pages.append((number, reprinter.host, framed(reprinter, language, title, reprint)))
    # A whole text is never dropped for a part of it, so there the originals come first.
    pages = random.sample(pages, len(pages)) if edit is edited else pages[::2] + pages[1::2]
    pairs = [(dropped, kept) for dropped, kept, _ in merges(pages)]
    found = {dropped for dropped, kept in pairs if dropped == kept}
    return len(pages) // 2, len(found), len(far - found), len(pairs) - len(found)


def plant_all(articles, shortest, longest, edit, goal, random):
    print(f"Reprints that are {edit.__name__}")
    print(f"{f'From {shortest} words':16} planted  dropped  edited below {THRESHOLD}  missed  distinct lost")
    sets = [(f"handbook {code}", code, handbook_passages(code, shortest)) for code in LANGUAGES]
    if articles.is_dir():
        sets.append(("articles", "en-US", article_passages(articles, shortest, longest)))
    rows = {label: plant(language, passages, edit, random) for label, language, passages in sets}
    rows["all"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for label, (planted, dropped, far, lost) in rows.items():
        print(f"{label:16}{planted:8}{dropped / planted:9.2%}{far:18}{planted - dropped - far:8}{lost:15}")
    print()
    planted, dropped, _, lost = rows["all"]
    return dropped >= goal * planted and not lost


def compare_articles(folder):
    paths = sorted(folder.glob("*.html.gz"))
    pages = [
        (path.name, path.name, content_of(gzip.decompress(path.read_bytes()).decode())) for path in paths
    ]
    merged = list(merges(pages))
    print(f"{len(pages)} real article pages: {len(merged)} merged", *merged, sep="\n  ")
    return not merged


def compare_site(name, folder):
    paths = sorted(folder.rglob("*.html"))
    pages = [(path.relative_to(folder), name, content_of(path.read_text("utf-8"))) for path in paths]
    start = time.process_time()
    merged = list(merges(pages))
    milliseconds = (time.process_time() - start) * 1000 / len(pages)
    words = sum(content.tokens.words for _, _, content in pages) / len(pages)
    print(
        f"{name}: {len(pages)} pages of {words:.0f} words, {milliseconds:.2f} ms each, {len(merged)} merged"
    )
    for dropped, kept, score in merged:
        print(f"  {score:.3f} {dropped} -> {kept}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--articles", type=Path, default=Path(__file__).parents[2] / "shared/data/articles")
    parser.add_argument("--sites", action="store_true", help="list the merges within four real sites")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if missing := [f for f in (HANDBOOK, *(SITES.values() if options.sites else ())) if not f.is_dir()]:
        parser.error(f"{missing[0]} is missing: install the Debian package of that name")

    random = Random(options.seed)
    met = plant_all(options.articles, ARTICLE_WORDS, math.inf, edited, ARTICLE_GOAL, random)
    for edit in (edited, shortened):
        met &= plant_all(options.articles, SHORT_WORDS, ARTICLE_WORDS, edit, SHORT_GOAL, random)
    if options.articles.is_dir():
        met &= compare_articles(options.articles)
    else:
        print(f"No articles in {options.articles}: left out")
    if options.sites:
        for name, folder in SITES.items():
            compare_site(name, folder)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
