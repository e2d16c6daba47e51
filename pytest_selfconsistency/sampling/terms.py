"""What all of a process's requests go by."""

from dataclasses import dataclass, field

from .credentials import Secrets
from .ledger import Ledger
from .prices import Rates
from .recordings import Recordings

#: Seconds for one request. A retry pays again, so this errs on the long side.
DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Terms:
    ledger: Ledger
    recordings: Recordings | None = None
    secrets: Secrets = field(default_factory=Secrets)
    worker: str = "main"
    timeout: float = DEFAULT_TIMEOUT
    rates: Rates | None = None
    budgeted: bool = False
