import asyncio
from contextlib import closing

import pytest

from app.serving.store_cache import StoreCache
from app.store.engine.transaction import Lookup

LONG = "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 1000000) SELECT count(*) FROM s"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_long_read_lets_other_requests_go_first(database):
    async def check(cache):
        reading = asyncio.create_task(cache.read(Lookup(LONG, [], list)))
        await asyncio.sleep(0)
        assert not reading.done()
        assert await reading == [(1_000_000,)]

    with closing(StoreCache(database)) as cache:
        asyncio.run(check(cache))
