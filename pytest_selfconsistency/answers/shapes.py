"""What any Python value is made of, found without importing the libraries that made it."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

IGNORED_FIELDS = "__ignored_in_votes__"
"""The class attribute that names the fields of a model that take no part in a vote."""

_ORDINARY_EQUALITY = frozenset(
    {"builtins", "collections", "datetime", "decimal", "fractions", "pydantic"}
)


class Special(ABC):
    """An answer or label of ours that has its own rule for what it equals."""

    @property
    @abstractmethod
    def shown(self) -> object:
        """What stands for it in tallies and reports."""

    @abstractmethod
    def __eq__(self, other: object) -> bool: ...

    def differences(self, label: object) -> list[str]:
        return []

    def __repr__(self) -> str:
        return repr(self.shown)


def parts(value: Any) -> Mapping[Any, Any] | None:
    """The named parts that count of a dict, a dataclass or a Pydantic model."""
    if isinstance(value, Mapping):
        return value
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}
    if hasattr(kind, "__pydantic_fields_set__") and hasattr(kind, "model_fields"):
        ignored = getattr(kind, IGNORED_FIELDS, ())
        return {name: part for name, part in value if name not in ignored}
    return None


def has_own_equality(value: object) -> bool:
    """Whether its class says for itself what it equals, as `pytest.approx` does."""
    owner = next(kind for kind in type(value).__mro__ if "__eq__" in vars(kind))
    if owner.__module__.partition(".")[0] in _ORDINARY_EQUALITY:
        return False
    source = getattr(vars(owner)["__eq__"], "__code__", None)
    generated = dataclasses.is_dataclass(owner) and source and source.co_filename == "<string>"
    return not generated
