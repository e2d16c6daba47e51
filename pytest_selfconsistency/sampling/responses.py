"""An OpenAI-compatible HTTP response to a Completion, or to the error that it holds."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from .provider import Completion, ServiceError
from .reply import Reply
from .request import text_of

_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


def read_response(status: int, headers: Mapping[str, str], text: str, choices: bool) -> Completion:
    streamed = "text/event-stream" in headers.get("content-type", "")
    documents = list(stream_events(text)) if streamed else [_json(text)]
    # The Responses API wraps its result in its last event.
    documents = [_fields(document, "response") or document for document in documents]
    failed = next((document for document in documents if document.get("error")), None)
    if status >= 300 or failed or not any(documents):
        raise _error(status, headers, failed or _json(text), text)
    if streamed and not any(map(_ends_stream, documents)):
        raise ServiceError("The stream ended before the reply did.")
    last: dict[str, Any] = next(
        (document for document in reversed(documents) if document.get("usage")), {}
    )
    replies = _replies(documents[0], text) if choices else [Reply(text)]
    return _with_usage(replies, _fields(last, "usage"), last.get("service_tier"))


def stream_events(text: str) -> Iterator[dict[str, Any]]:
    return (_json(line[5:]) for line in text.split("\n") if line.startswith("data:"))


def _ends_stream(event: Mapping[str, Any]) -> bool:
    finished = any(choice.get("finish_reason") for choice in event.get("choices") or ())
    return finished or event.get("status") in ("completed", "incomplete")


def _json(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    if isinstance(document, list) and document:  # Gemini's errors
        document = document[0]
    return document if isinstance(document, dict) else {}


def _fields(document: object, name: str) -> dict[str, Any]:
    value = document.get(name) if isinstance(document, dict) else None
    return value if isinstance(value, dict) else {}


def _error(
    status: int, headers: Mapping[str, str], document: Mapping[str, Any], text: str
) -> ServiceError:
    error = _fields(document, "error") or document
    message = error.get("message") or error.get("error") or error.get("detail") or text
    names = (error.get(name) for name in ("code", "type", "param"))
    code = " ".join(dict.fromkeys(name for name in names if name and isinstance(name, str)))
    if status < 300 and str(error.get("code")).isdecimal():  # OpenRouter's real status
        status = int(error["code"])
    message = " ".join(str(message).split()) or "an empty response"
    return ServiceError(message, status, code=code, retry_after=_retry_after(headers))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "")
        if value.replace(".", "", 1).isdecimal():
            return float(value) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0, mktime_tz(date) - time.time()) if date else None


def _replies(document: Mapping[str, Any], text: str) -> list[Reply]:
    choices = document.get("choices")
    if not choices or not isinstance(choices, list):
        raise ServiceError(f"a response with no choices: {text[:200]}")
    replies = []
    for choice in choices:
        message = _fields(choice, "message")
        if not message or choice.get("error") or choice.get("finish_reason") in _BROKEN_OFF:
            raise ServiceError(f"a reply that broke off: {json.dumps(choice)[:200]}")
        content = message.get("content")
        others = {name: v for name, v in message.items() if v and name not in ("role", "content")}
        reply = Reply(
            None if content is None else text_of(content),
            str(choice.get("finish_reason") or "stop"),
            others or None,
            _fields(choice, "logprobs") or None,
        )
        replies.append((_count(choice, "index") or 0, reply))
    return [reply for _, reply in sorted(replies, key=lambda numbered: numbered[0])]


def _count(fields: Mapping[str, Any], *names: str) -> Any:
    values = (fields.get(name) for name in names)
    return next((v for v in values if isinstance(v, int | float) and 0 <= v < math.inf), None)


def _with_usage(replies: list[Reply], usage: Mapping[str, Any], tier: Any) -> Completion:
    input_tokens = _count(usage, "prompt_tokens", "input_tokens")
    output_tokens = _count(usage, "completion_tokens", "output_tokens")
    total = _count(usage, "total_tokens")
    if total is not None and input_tokens is not None:
        # What the total has over the two is thinking, which is billed as output.
        output_tokens = max(output_tokens or 0, total - input_tokens)
    details = _fields(usage, "prompt_tokens_details") or _fields(usage, "input_tokens_details")
    cached = _count(details, "cached_tokens") or 0
    tier = tier if isinstance(tier, str) else None
    return Completion(replies, input_tokens, output_tokens, cached, _count(usage, "cost"), tier)
