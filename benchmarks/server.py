"""An OpenAI-compatible server for the benchmarks. It deals each question's replies, and counts.

Usage: server.py CASES.jsonl, with rows of {question, samples}. POST /reset takes {latency,
max_in_flight} and returns the counts so far.
"""

import asyncio
import json
import socket
import sys
from collections import Counter
from pathlib import Path

from aiohttp import web

rows = map(json.loads, Path(sys.argv[1]).read_bytes().splitlines())
replies = {row["question"].strip(): row["samples"] for row in rows}
settings, counts, dealt = {}, Counter(), Counter()


async def complete(request):
    body = await request.json()
    counts["requests"] += 1
    if counts["in_flight"] >= settings.get("max_in_flight", sys.maxsize):
        counts["refused"] += 1
        refusal = {"error": {"message": "Rate limit reached.", "code": "rate_limit_exceeded"}}
        return web.json_response(refusal, status=429, headers={"retry-after-ms": "250"})
    question = body["messages"][-1]["content"].strip()
    script = replies.get(question, ["Answer: yes"])
    texts = [script[(dealt[question] + i) % len(script)] for i in range(body.get("n") or 1)]
    dealt[question] += len(texts)
    counts.update(samples=len(texts), in_flight=1)
    await asyncio.sleep(settings.get("latency", 0))
    counts["in_flight"] -= 1
    read, written = len(question) // 4 + 1, sum(len(text) // 4 + 1 for text in texts)
    choices = [
        {"index": i, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        for i, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]}
    return web.json_response({**head, "choices": choices, "usage": usage})


async def reset(request):
    response = web.json_response(counts)
    for table in (settings, counts, dealt):
        table.clear()
    settings.update(await request.json())
    return response


app = web.Application()
app.add_routes([web.post("/v1/chat/completions", complete), web.post("/reset", reset)])
listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
web.run_app(app, sock=listener, backlog=4096, print=None, access_log=None)
