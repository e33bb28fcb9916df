"""Tasks that are awaited in each of asyncio's ways, and spin in C."""
import asyncio
import ctypes

native = ctypes.CDLL("./libnative.so")


async def work():
    await asyncio.sleep(0)
    for _ in range(10):
        native.native_spin()


async def directly():
    await asyncio.create_task(work())


async def nested():
    await directly()


async def gathering():
    await asyncio.gather(work(), asyncio.sleep(0))


async def in_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(work())


async def producing():
    yield await asyncio.create_task(work())


async def iterating():
    async for _ in producing():
        pass


async def sharing(task):
    await task


async def main():
    await asyncio.gather(nested(), gathering(), in_group(), iterating())
    task = asyncio.create_task(work())
    await asyncio.gather(sharing(task), sharing(task))
    task = asyncio.create_task(work())
    while not task.done():
        await asyncio.sleep(0)


asyncio.run(main())
