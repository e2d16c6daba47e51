"""Tokens to dollars."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

#: Dollars for a million input tokens, and for a million output tokens.
Rates = tuple[float, float]


def at_rates(rates: Rates, input_tokens: int, output_tokens: int) -> tuple[float, float]:
    return input_tokens * rates[0] / 1e6, output_tokens * rates[1] / 1e6


@dataclass(frozen=True)
class Price:
    """What one model costs at one service."""

    model: str
    service_name: str
    given: Rates | None = None

    def of(
        self, input_tokens: int, output_tokens: int, cached: int = 0, tier: str | None = None
    ) -> tuple[float, float] | None:
        """Dollars for the input and for the output, or None if the price is unknown."""
        if self.given is not None:
            return at_rates(self.given, input_tokens, output_tokens)
        if self._listed_by is None:
            return None
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=min(cached, input_tokens) or None,
        )
        context = {"service_tier": tier} if tier else None
        price = genai_prices.calc_price(
            usage, self.model, provider_id=self._listed_by, price_context=context
        )
        return float(price.total_price - price.output_price), float(price.output_price)

    @cached_property
    def per_token(self) -> tuple[float, float] | None:
        thousand = self.of(1000, 1000)
        return thousand and (thousand[0] / 1000, thousand[1] / 1000)

    @cached_property
    def _listed_by(self) -> str | None:
        from genai_prices.data_snapshot import get_snapshot

        prices = get_snapshot()
        provider: Any
        try:
            provider = prices.find_provider(None, None, self.service_name)
        except LookupError:
            # An unknown URL with an OpenAI model is a proxy. Open weights may be running for free.
            if "gpt-oss" in self.model:
                return None
            provider = prices.find_provider(None, "openai", None)
        try:
            prices.find_provider_model(self.model, provider, None, None)
        except LookupError:
            return None
        return str(provider.id)
