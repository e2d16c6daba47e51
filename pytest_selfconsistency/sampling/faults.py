"""What a failed request means, and how long to wait before the next try."""

import random
import re
from dataclasses import dataclass
from enum import Enum, auto

from .provider import ServiceError

FIRST_WAIT = 0.2
#: A longer Retry-After is a daily quota, not something to sit out.
LONGEST_RETRY_AFTER = 120.0


class Kind(Enum):
    PASSING = auto()
    BUSY = auto()
    TIMEOUT = auto()
    UNREACHABLE = auto()
    #: Refused, perhaps for a parameter that we can leave out.
    REJECTED = auto()
    #: Refused for its prompt: filtered or too long.
    BAD_PROMPT = auto()
    FATAL = auto()


#: Tries for one request, and the longest wait between two. Rate limits last up to a minute.
_PATIENCE = {
    Kind.PASSING: (8, 4.0),
    Kind.UNREACHABLE: (8, 4.0),
    Kind.BUSY: (12, 15.0),
    Kind.TIMEOUT: (3, 4.0),
}

_EMPTY_ACCOUNT = re.compile(
    r"insufficient_quota|credit balance|billing_hard_limit|api usage limits"
)
_BAD_KEY = re.compile(r"invalid_api_key|api.key.(not valid|invalid|expired)|incorrect api key")
_BAD_PROMPT = re.compile(
    r"content.?(filter|policy|management)|moderation|flagged|context.(length|size|window)|too long"
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|not a valid|no such) model|decommissioned"
    r"|model \S+ (is |was |does )?not (found|exist)|model (does )?not (found|exist)"
)
_KEY_ADVICE = "Check the key, and name its variable with --sc-api-key-env."


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    retry_after: float | None = None

    def wait(self, failures: int, jitter: random.Random) -> float | None:
        """Seconds until the next try, or None to give up."""
        tries, longest = _PATIENCE.get(self.kind, (0, 0.0))
        if failures >= tries:
            return None
        backoff = min(longest, FIRST_WAIT * 2.0 ** (failures - 1)) * jitter.uniform(0.5, 1)
        return max(backoff, self.retry_after or 0)


def diagnose(error: Exception, model: str, *, model_exists: bool) -> Fault:
    if isinstance(error, ServiceError):
        return _diagnose_answer(error, model, model_exists)
    if isinstance(error, TimeoutError):
        return Fault(Kind.TIMEOUT, "The service did not answer in time. --sc-timeout allows more.")
    if isinstance(error, ConnectionRefusedError):
        advice = "Start the server, or check --sc-base-url."
        return Fault(Kind.UNREACHABLE, f"Cannot reach the service: {error}. {advice}")
    if isinstance(error, ConnectionError):
        return Fault(Kind.PASSING, f"The connection to the service broke: {error}")
    return Fault(Kind.BAD_PROMPT, f"The provider raised {type(error).__name__}: {error}")


def _diagnose_answer(error: ServiceError, model: str, model_exists: bool) -> Fault:
    status, words = error.status or 500, f"{error.code} {error}".lower()
    details = " ".join(str(part) for part in (error.status, error.code) if part)
    said = f'The service said "{str(error)[:400]}"' + (f" ({details})." if details else ".")

    def fatal(cause: str, advice: str) -> Fault:
        return Fault(Kind.FATAL, f"{cause} {said} {advice}")

    if status == 402 or _EMPTY_ACCOUNT.search(words):
        return fatal("The account is out of credit.", "Add credit, or use another key.")
    if status == 401 or _BAD_KEY.search(words):
        return fatal("The API key was refused.", _KEY_ADVICE)
    if (error.retry_after or 0) > LONGEST_RETRY_AFTER:
        return fatal("The rate limit is spent.", f"Try again in {error.retry_after:.0f} seconds.")
    if status == 429 and "request too large" not in words:
        return Fault(Kind.BUSY, f"The rate limit held. {said}", error.retry_after)
    if status in (413, 429) or (_BAD_PROMPT.search(words) and status not in (408, 502, 503, 504)):
        return Fault(Kind.BAD_PROMPT, f"The prompt was refused. {said}")
    if not model_exists and (status in (404, 405) or _UNKNOWN_MODEL.search(words)):
        return fatal(f"The service has no model {model!r}.", "Check --sc-model and --sc-base-url.")
    if status == 403:
        return fatal("Access was denied.", _KEY_ADVICE)
    if 400 <= status < 500 and status not in (408, 409):
        return Fault(Kind.REJECTED, f"The request was refused. {said}")
    return Fault(Kind.PASSING, f"The request failed. {said}", error.retry_after)
