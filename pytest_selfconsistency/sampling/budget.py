"""The run's dollars: what is spent, and what is set aside for requests in flight."""

from dataclasses import dataclass

#: Output tokens to allow for a sample in flight: before any like it was seen, and at the least.
#: All those in flight share one estimate, so it must hold when a suite's replies get longer.
_UNSEEN_TOKENS = 4096
_LEAST_TOKENS = 2048


@dataclass(frozen=True)
class Quote:
    """What a request may cost, before it is sent."""

    prompt_usd: float
    usd_per_token: float
    #: The longest reply so far to this test function, and the user's cap on a reply.
    longest_seen: int | None
    max_tokens: int | None

    def _usd(self, samples: int, tokens: float) -> float:
        tokens = min(tokens, self.max_tokens or tokens)
        return self.prompt_usd + samples * tokens * self.usd_per_token

    def likely(self, samples: int) -> float:
        return self._usd(samples, self.longest_seen or 0)

    def at_worst(self, samples: int) -> float:
        seen = self.longest_seen
        tokens = _UNSEEN_TOKENS if seen is None else max(3 * seen, _LEAST_TOKENS)
        return self._usd(samples, tokens) + self.prompt_usd / 2


class Budget:
    def __init__(self, dollars: float) -> None:
        self.dollars = dollars
        self.spent = 0.0
        self.reserved = 0.0

    def affordable(self, quote: Quote, samples: int, *, alone: bool) -> int:
        """How many of the samples may be asked for now."""
        left = self.dollars - self.spent - self.reserved
        if quote.at_worst(samples) <= left:
            return samples
        if not alone:
            return 0
        # Near the end, go one request at a time, and by the likely cost, to use what is left.
        most = 1 if quote.longest_seen is None else samples
        return next((count for count in range(most, 0, -1) if quote.likely(count) <= left), 0)
