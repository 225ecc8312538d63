"""A generated web of many sites, a few of them large, as a link graph."""

from itertools import accumulate, chain
from random import Random

import numpy as np
from graphs import Graph
from scipy.sparse import csr_array

_BRANCHES = 8
_MENU = 4


class ManyHosts(Graph):
    """Each site is a tree with a menu and cross links. Sizes follow a power law, and so do links
    between sites, which favour large sites and pages near the top.
    """

    def __init__(self, number, sites=400, pages=12_000, skew=0.7):
        random = Random(number)
        weights = [place**-skew for place in range(1, sites + 1)]
        sizes = [max(round(pages * weight / sum(weights)), 1) for weight in weights]
        random.shuffle(sizes)
        homes = [0, *accumulate(sizes)]
        fame = list(accumulate(size * random.lognormvariate(0, 1) for size in sizes))

        def popular_page(site):
            return homes[site] + int(sizes[site] * random.random() ** 4)

        self.name, self.hosts, self.links = f"many-hosts-{number}", [], []
        for site, size in enumerate(sizes):
            for page in range(size):
                children = range(_BRANCHES * page + 1, min(_BRANCHES * (page + 1) + 1, size))
                near = [*range(min(_MENU, size)), max(page - 1, 0) // _BRANCHES, *children]
                others = random.choices(range(sites), cum_weights=fame, k=random.choice((0, 0, 1, 2)))
                far = map(popular_page, [site] * random.randint(0, 4) + others)
                self.links.append(list(dict.fromkeys([*(homes[site] + link for link in near), *far])))
                self.hosts.append(f"site{site}.test")
        # The crawl starts from a directory that lists some of the sites.
        self.seed = len(self.hosts)
        self.links.append(random.sample(homes[:-1], sites // 10))
        self.hosts.append("directory.test")
        starts = [0, *accumulate(map(len, self.links))]
        shape = (len(self.hosts),) * 2
        self._matrix = csr_array((np.ones(starts[-1]), list(chain(*self.links)), starts), shape=shape)
