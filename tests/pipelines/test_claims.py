from random import Random

from scrapy_forager.pipelines.claims import BandsMet


def test_a_band_that_was_met_is_always_known_and_a_new_one_seldom():
    random, met = Random(1), BandsMet()
    texts = [[random.getrandbits(64) - 2**63 for _ in range(17)] for _ in range(10_000)]

    mistaken = sum(map(met.meet, texts))

    assert mistaken < 20
    assert all(met.meet(bands[-1:]) for bands in texts)
