"""How many requests one model of one service can take at once, learnt as the run goes."""

import math

MOST_IN_FLIGHT = 256
#: A local server queues in silence. Opening no wider than it could clear in this share of the time
#: limit, one request after another, means that finding out costs no timeout.
_SAFE_SHARE_OF_TIMEOUT = 0.4


class Limit:
    def __init__(self, given: int | None) -> None:
        self._given = given
        #: One request goes first, to find a bad key or an unknown model at the cost of one.
        self.size = 1.0
        self.proven = False
        self.in_flight = 0
        self.paused_until = 0.0
        #: Why no request can succeed.
        self.refusal: str | None = None
        self._calm = math.inf  # successes since the service last pushed back
        self._fastest = math.inf
        self._fastest_token = math.inf

    def succeeded(self, seconds: float, tokens: int, crowd: int, timeout: float) -> None:
        """Note a reply of `tokens`, to a request that set out with `crowd` in flight."""
        seconds = max(seconds, 1e-3)
        # A long reply is slow without any queue, so a wait must show by both measures.
        token = seconds / (tokens + 20)
        self._fastest = min(self._fastest, seconds)
        self._fastest_token = min(self._fastest_token, token)
        slowdown = min(seconds / self._fastest, token / self._fastest_token)
        self._calm += 1
        if not self.proven:
            self.proven = True
            self.size = self._given or max(2, _SAFE_SHARE_OF_TIMEOUT * timeout / seconds)
        elif slowdown > 3 and seconds > min(2, timeout / 10):
            # It serves about crowd / slowdown at once. Twice that keeps it busy.
            self._shrink(max(4, 2 * crowd / slowdown))
        elif crowd >= self.size / 2:
            self.size += 1 if self._calm > 2 * self.size + 16 else max(0.04, 1 / self.size)
        self.size = min(self.size, self._given or MOST_IN_FLIGHT)

    def refused(self) -> None:
        # What is still in flight is what the service accepted.
        self._shrink(self.in_flight)

    def timed_out(self, crowd: int) -> None:
        self._shrink(crowd / 2)

    def _shrink(self, size: float) -> None:
        self.size = max(1, min(self.size, size))
        self._calm = 0
