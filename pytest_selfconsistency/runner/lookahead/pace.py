"""Whether the tests wait long enough for scouting to pay."""

#: Roughly what scouting a vote's round costs. A service that answers sooner is best waited for.
_BREAK_EVEN_SECONDS = 0.008
#: Waiting beyond that which brings the scouts back.
_PATIENCE_SECONDS = 0.1
#: This many rounds in a row from recordings send them home.
_RECORDED_STREAK = 32


class Pace:
    def __init__(self) -> None:
        self.slow = True
        self._lost = 0.0
        self._recorded = 0

    def took(self, reply_seconds: float | None, waited: float) -> None:
        """Note one round of a vote. It has no `reply_seconds` if it came from a recording."""
        self._recorded = self._recorded + 1 if reply_seconds is None else 0
        if not self.slow:
            self._lost = max(0, self._lost + waited - _BREAK_EVEN_SECONDS)
            self.slow = self._lost > _PATIENCE_SECONDS
        elif self._recorded >= _RECORDED_STREAK or (
            reply_seconds is not None and reply_seconds < _BREAK_EVEN_SECONDS
        ):
            self.slow, self._lost = False, 0.0
