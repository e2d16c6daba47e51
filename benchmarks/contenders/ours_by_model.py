"""Model alone, as production code would use it."""

import asyncio

from dates import CASES

from pytest_selfconsistency import Model, answers


async def main():
    model, slots = Model("gpt-4o-mini", n=10), asyncio.Semaphore(256)

    async def is_right(case):
        async with slots:
            return await model.acall(case["question"], extract=answers.date) == case["gold"]

    print(sum(await asyncio.gather(*map(is_right, CASES))), "passed")


asyncio.run(main())
