import asyncio

from app.serving.service import Service
from app.store import items, users


def test_reads_do_not_queue_behind_writes_that_wait_for_the_lock(settings, database):
    async def scenario():
        service = Service(settings, database)
        with database.writing():
            writes = [asyncio.create_task(service.write(items.delete, str(n))) for n in range(36)]
            await asyncio.sleep(0)
            assert await asyncio.wait_for(service.read(users.count), 8) == 0
        await asyncio.gather(*writes)
        service.live.store_cache.close()

    asyncio.run(scenario())
