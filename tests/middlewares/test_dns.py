import asyncio
from ipaddress import ip_address

import pytest

from scrapy_forager.middlewares.dns import Names


@pytest.mark.parametrize("capacity", [0, 1], ids=["no cache", "a full cache"])
def test_answers_do_not_need_room_in_the_cache(capacity):
    names, hosts = Names(capacity), ["127.0.0.1", "127.0.0.2", "127.0.0.1"]

    async def look_up():
        return [await names.addresses(host) for host in hosts]

    assert asyncio.run(look_up()) == [(ip_address(host),) for host in hosts]
