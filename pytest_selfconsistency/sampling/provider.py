"""What a service must offer, and the handle by which the rest of sampling knows one."""

import hashlib
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .reply import Reply
from .request import Request


@dataclass(frozen=True)
class Completion:
    """The result of one request. Leave out what the service does not say."""

    replies: Sequence[Reply | str]
    input_tokens: int | None = None
    #: Of all the replies together, thinking included.
    output_tokens: int | None = None
    cached_tokens: int = 0
    cost_usd: float | None = None
    service_tier: str | None = None


class ServiceError(Exception):
    """A failed request. `status` is HTTP's, and decides whether it is tried again."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        code: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        #: The error's code, type and parameter, as the service names them.
        self.code = code
        self.retry_after = retry_after


class Provider(Protocol):
    #: Tells this service from others; a URL also selects its price list. Never stored as it is.
    @property
    def name(self) -> str: ...

    def complete(
        self, body: Mapping[str, Any], request: Request
    ) -> Completion | Awaitable[Completion]:
        """Send `body`, an OpenAI-style request, once. Fewer replies than its `n` will do."""


class Service:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self.fingerprint = hashlib.sha256(provider.name.encode()).hexdigest()[:12]
