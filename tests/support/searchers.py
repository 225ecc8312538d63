"""Dated pages on some topics, and simulated users who choose among results."""

from datetime import UTC, datetime, timedelta
from math import log2
from random import Random
from statistics import mean

from support.sites import prose

TOPICS = [
    first + last for first in ("zor", "quib", "vax", "plim", "drex") for last in ("an", "ik", "ot", "um")
]
# The chance that a user opens a result that they look at, by its age in days and its mentions of the topic.
TASTES = {
    "recent pages": lambda age, mentions: 0.7 if age < 120 else 0.1,
    "pages on the topic": lambda age, mentions: 0.1 * mentions,
    "whatever comes first": lambda age, mentions: 0.4,
}


def pages(seed):
    """Each page's name, text and date, with the age and the mentions that users go by."""
    random = Random(seed)
    for topic in TOPICS:
        for number in range(15):
            age = random.randrange(120) if random.random() < 0.3 else random.randrange(400, 3000)
            name, mentions = f"{topic}-{number}", random.randint(1, 6)
            text = f"{prose(name)} " + f"It is about {topic}. " * mentions
            yield name, text, (datetime.now(UTC).date() - timedelta(age)).isoformat(), (age, mentions)


def chosen(appeals, random, bias=1.0):
    """The places of the results that one user opens. The lower a result, the less it is looked at."""
    return [at for at, appeal in enumerate(appeals) if random.random() < appeal / (at + 1) ** bias]


def ndcg(answer, appeal):
    """`answer` gives the names of a query's results, and `appeal` is by name."""

    def dcg(gains):
        return sum(gain / log2(at + 2) for at, gain in enumerate(gains[:10]))

    def best(topic):
        return sorted((gain for name, gain in appeal.items() if name.startswith(topic)), reverse=True)

    return mean(dcg([appeal[name] for name in answer(topic)]) / dcg(best(topic)) for topic in TOPICS)
