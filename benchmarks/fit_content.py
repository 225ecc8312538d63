"""Fit the model of main content to the WCXB pages, and measure it on domains that it has not seen.

    python benchmarks/fit_content.py [--folds N]

It writes pages/content/model.npz. The pages are read from ../shared/data beside the repository.
"""

import argparse
import json
import re
import tarfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit
from zlib import crc32

import numpy as np
from main_text import articles
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr
from scipy.special import expit

from scrapy_forager.pages.content import model
from scrapy_forager.pages.content.declared import declared_types
from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.content.main_text import read_body
from scrapy_forager.pages.content.selection import is_listing, likeliest, select
from scrapy_forager.pages.document import Page

WCXB = Path(__file__).resolve().parents[2] / "shared" / "data" / "wcxb.tar.xz"
LISTINGS = ("listing", "collection")
LINES_A_PAGE = 200  # drawn for fitting, each as likely as it is weighty
LEAST_DOMAINS = 8  # that must use a word in their class names


def words(text):
    return re.findall(r"\w+", text.lower())


def f1(text, truth):
    found, wanted = Counter(words(text)), Counter(words(truth))
    return 2 * (found & wanted).total() / max(found.total() + wanted.total(), 1)


def wcxb():
    """Each page's markup and labels."""
    with tarfile.open(WCXB) as archive:
        files = {Path(file.name).name: archive.extractfile(file).read() for file in archive if file.isfile()}
    labels = json.loads(files["labels.json"])
    return [(files[f"{name}.html"].decode(), label | {"id": name}) for name, label in labels.items()]


def news():
    return [
        (html, {"id": url, "url": url, "type": "news", "main_content": body})
        for html, url, body in articles()
    ]


def shares_in(truth, lines):
    """How much of each line the truth has, by runs of four words or as a whole line. Copies share it."""

    def runs(tokens):
        return list(zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False))

    page = runs([word for line in lines for word in line])
    wanted, present = Counter(runs(words(truth))), Counter(page)
    by_run = np.pad([min(1.0, wanted[run] / present[run]) for run in page], (3, 3))
    by_word = np.max([by_run[shift : shift + len(page) + 3] for shift in range(4)], 0)
    wanted, present = Counter(tuple(words(line)) for line in truth.split("\n")), Counter(lines)
    parts = np.split(by_word, np.cumsum(list(map(len, lines))))
    return np.array([
        max(part.mean(), min(1, wanted[line] / present[line])) if line else 0
        for line, part in zip(lines, parts, strict=False)
    ])  # fmt: skip


class Example:
    def __init__(self, html, label):
        page = Page(html, label["url"])
        self.type, self.truth = label["type"], label["main_content"]
        self.domain = crc32((urlsplit(label["url"]).hostname or label["id"]).removeprefix("www.").encode())
        self.layout, _ = read_body(page._tree)
        if not self.layout.lines:
            return
        self.features = Features(self.layout, page.title, declared_types(page._tree))
        lines = [tuple(words(line)) for line in self.layout.lines]
        self.shares = shares_in(self.truth, lines)
        # A line weighs what it would do to its page's F1.
        sizes = np.array(list(map(len, lines))) + 0.5
        weights = np.minimum(sizes / (len(words(self.truth)) + sizes @ self.shares + 50), 0.1)
        odds = np.minimum(1, weights / weights.sum() * LINES_A_PAGE)
        self.drawn = np.random.default_rng(self.domain).random(len(odds)) < odds
        self.weights = (weights / odds)[self.drawn] / max(1, weights.sum() / 1.5)

        names, self.name_of_box = np.unique(self.features.names, return_inverse=True)
        self.name_words = list(map(model.words_of, names))
        total, own = (
            np.bincount(self.name_of_box, self.layout.totals(weights * y)) for y in (1, self.shares)
        )
        self.name_shares, self.name_weights = own / total, np.minimum(total, 0.1) ** 0.5

    def name_scores(self, weights):
        known = [[weights[word] for word in name if word in weights] for name in self.name_words]
        return np.array([sum(name) / max(len(name), 1) ** 0.5 for name in known])[self.name_of_box]


def fit_names(examples):
    """Ridge regression from the words of a box's names to the share of it that is content."""
    domains = defaultdict(set)
    for example in examples:
        for word in {word for name in example.name_words for word in name}:
            domains[word].add(example.domain)
    vocabulary = sorted(word for word, users in domains.items() if len(users) >= LEAST_DOMAINS)
    column = {word: at for at, word in enumerate(vocabulary)}
    rows = [[column[word] for word in name if word in column] for e in examples for name in e.name_words]
    shares = np.concatenate([example.name_shares for example in examples])
    weights = np.concatenate([example.name_weights for example in examples])
    lengths = np.array(list(map(len, rows)))
    values = np.repeat(np.sqrt(weights / np.maximum(lengths, 1)), lengths)
    matrix = csr_array((values, [at for row in rows for at in row], [0, *lengths.cumsum()]))
    targets = (shares - np.average(shares, weights=weights)) * weights**0.5
    return dict(zip(vocabulary, lsqr(matrix, targets, damp=1.7, iter_lim=50)[0], strict=True))


def fit_network(inputs, targets, weights, *, width=64, steps=2000, dropout=0.02, decay=2, batch=512):
    """AdamW on the cross-entropy, with dropout on the inputs."""
    random = np.random.default_rng(0)
    mean, spread = inputs.mean(0), inputs.std(0) + 0.05
    inputs = np.column_stack([(inputs - mean) / spread, np.ones(len(inputs))]).astype("f")
    targets, weights = targets.astype("f"), (weights / weights.mean() / batch).astype("f")
    hidden = random.normal(0, 0.05, (inputs.shape[1], width)).astype("f")
    output = random.normal(0, 0.1, width + 1).astype("f")
    moments = [(np.zeros_like(part), np.zeros_like(part)) for part in (hidden, output)]
    masks = (random.random((16 * batch, inputs.shape[1])) > dropout).astype("f") / (1 - dropout)
    masks[:, -1] = 1
    for step in range(1, steps + 1):
        rows = random.integers(len(inputs), size=batch)
        seen = inputs[rows] * masks[random.integers(15 * batch) :][:batch]
        active = np.maximum(seen @ hidden, 0)
        errors = (expit(active @ output[:-1] + output[-1]) - targets[rows]) * weights[rows]
        slopes = (
            seen.T @ (errors[:, None] * output[:-1] * (active > 0)),
            np.append(errors @ active, errors.sum()),
        )
        for part, slope, (first, second) in zip((hidden, output), slopes, moments, strict=True):
            first[:] += 0.1 * (slope - first)
            second[:] += 0.01 * (slope * slope - second)
            change = first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8) + decay * part
            part[:] -= 0.005 * (1 - step / steps) * change
    scaled = hidden[:-1] / spread[:, None]
    return model.Network(np.vstack([scaled, hidden[-1] - mean @ scaled]), output)


def fit_lines(examples, inputs):
    rows = np.vstack([columns.T[example.drawn] for example, columns in zip(examples, inputs, strict=True)])
    shares = np.concatenate([example.shares[example.drawn] for example in examples])
    return fit_network(rows, shares, np.concatenate([example.weights for example in examples]))


def split(examples, folds, salt=1):
    """For each fold, the examples of the other folds and its own. No domain is in both."""
    for fold in range(folds):
        yield tuple(
            [e for e in examples if (e.domain // salt % folds == fold) == own] for own in (False, True)
        )


def fit(examples):
    examples = [example for example in examples if example.layout.lines]
    # Names are all but learned by heart, so the network must see their scores on unseen domains.
    inputs = {}
    for others, own in split(examples, 5, salt=1000):
        weights = fit_names(others)
        for example in own:
            features, scores = example.features, example.name_scores(weights)
            inputs[example] = np.vstack([features.of_structure, features.of_names(scores)])
    lines = fit_lines(examples, map(inputs.get, examples))
    pages = [e.features.of_page(likeliest(lines(inputs[e]), e.layout.sizes)) for e in examples]
    lists = np.array([example.type in LISTINGS for example in examples])
    listing = fit_network(np.hstack(pages).T, lists, 1.0 + lists / 2, width=16, steps=400, decay=3)
    weights = fit_names(examples)
    arrays = {"words": np.array(list(weights)), "weights": np.array(list(weights.values()), "f2")}
    for name, network in {"lines": lines, "listing": listing}.items():
        arrays |= {f"{name}_hidden": network.hidden.astype("f"), f"{name}_output": network.output}
    return arrays


def cross_validate(examples, folds):
    scores, listings = defaultdict(list), defaultdict(list)
    for others, own in split(examples, folds):
        fitted = model.Model(fit(others))
        for example in own:
            text, lists = "", False
            if example.layout.lines:
                kept = select(example.features, fitted)
                text = "\n".join(
                    line for line, stays in zip(example.layout.lines, kept, strict=True) if stays
                )
                lists = kept.any() and is_listing(example.features, kept, fitted)
            for group in ("news",) if example.type == "news" else ("all of WCXB", example.type):
                scores[group].append(f1(text, example.truth))
                listings[group].append(lists == (example.type in LISTINGS))
    print(f"{'':14}{'pages':>6}{'F1':>7}{'page_type right':>17}")
    for group, values in sorted(scores.items()):
        print(f"{group:14}{len(values):6}{fmean(values):7.3f}{fmean(listings[group]):17.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folds", type=int, default=5, help="of the cross-validation; 0 for none")
    options = parser.parse_args()
    examples = [Example(html, label) for html, label in wcxb() + news()]
    np.savez_compressed(Path(model.__file__).with_name(model.FILE), **fit(examples))
    if options.folds:
        cross_validate(examples, options.folds)


if __name__ == "__main__":
    main()
