"""The source of a Model outside pytest: always fresh, and with no memory of past votes."""

import logging
import weakref

from ..sampling.provider import Service
from ..sampling.reply import Reply
from ..sampling.request import Want
from ..sampling.sampler import Sampler


class StandaloneSource:
    route = ""
    group = ""

    def __init__(self, sampler: Sampler, service: Service) -> None:
        self._sampler = sampler
        self._service = service
        self._told = 0
        self.close = weakref.finalize(self, sampler.close, 0.0)

    def live_trail(self) -> None:
        return None

    def must_wait(self, want: Want) -> bool:
        return True

    def take(self, want: Want) -> list[Reply]:
        return self._sampler.take(want, self._service)

    def note(self, sentence: str) -> None:
        self._sampler.terms.ledger.note(sentence)

    def ran_unseen_code(self) -> None:
        pass

    def finished_with(self, keys: list[str]) -> None:
        for key in set(keys):
            self._sampler.forget(key)
        # An outage ends a test run, but a program that serves users must get over it.
        self._sampler.terms.ledger.resume()
        notes = self._sampler.terms.ledger.notes()
        for sentence in notes[self._told :]:
            logging.getLogger("pytest_selfconsistency").warning(sentence)
        self._told = len(notes)
