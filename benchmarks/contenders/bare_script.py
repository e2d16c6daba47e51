"""The floor: one request for all ten samples of a case, 64 in flight."""

import asyncio

import openai
from dates import CASES, last_date, majority


async def main():
    slots = asyncio.Semaphore(64)

    async def is_right(case):
        messages = [{"role": "user", "content": case["question"]}]
        async with slots:
            reply = await client.chat.completions.create(
                model="gpt-4o-mini", messages=messages, n=10
            )
        return majority(last_date(c.message.content) for c in reply.choices) == case["gold"]

    async with openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient()) as client:
        print(sum(await asyncio.gather(*map(is_right, CASES))), "passed")


asyncio.run(main())
