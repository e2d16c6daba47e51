"""Work out which arguments a marked test needs, and parametrize it with them."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path

import pytest

from .ids import case_ids
from .loading import load
from .records import CaseFileError, Request

_USAGE = (
    'Write sc_cases("cases.csv"), with any of columns={"argument": "Column name"}, '
    'sheet="Name" and decimal="," or ".".'
)


def parametrize(metafunc: pytest.Metafunc) -> None:
    """Feed a test from its `sc_cases` file. Call this after all other parametrization."""
    subject = "sc_cases"
    try:
        marker = _marker(metafunc)
        request = _request(metafunc, marker)
        path = metafunc.definition.path.parent / marker.args[0]
        subject = _shown(path, metafunc.config)
        cases = load(path, request)
        ids = case_ids(cases, [name for name in request.columns if name not in request.defaults])
    except CaseFileError as error:
        place = f"{subject}, {error.where}" if error.where else subject
        message = f"{place}: {error}\n(collecting {metafunc.definition.name})"
        raise pytest.Collector.CollectError(message) from None
    _pass_despite_default(metafunc, tuple(request.defaults))
    names = list(request.columns)
    rows = [[case.values.get(name, request.defaults.get(name)) for name in names] for case in cases]
    metafunc.parametrize(names, rows, ids=ids)


def _marker(metafunc: pytest.Metafunc) -> pytest.Mark:
    (node, marker), *outer = metafunc.definition.iter_markers_with_node("sc_cases")
    if any(other is node for other, _ in outer):
        raise CaseFileError("a test takes one case file. Join the files, or write a test for each.")
    if unknown := sorted(marker.kwargs.keys() - {"columns", "sheet", "decimal"}):
        raise CaseFileError(f"there is no option {unknown[0]!r}. {_USAGE}")
    if len(marker.args) != 1 or not isinstance(marker.args[0], str | os.PathLike):
        raise CaseFileError(f"the marker takes one path. {_USAGE}")
    columns = marker.kwargs.get("columns", {})
    valid = {
        "columns": isinstance(columns, Mapping)
        and all(isinstance(column, str) and column.strip() for column in columns.values()),
        "sheet": isinstance(marker.kwargs.get("sheet"), str | None),
        "decimal": marker.kwargs.get("decimal") in (None, ",", "."),
    }
    for option, is_valid in valid.items():
        if not is_valid:
            raise CaseFileError(f"{option}={marker.kwargs[option]!r} is not valid. {_USAGE}")
    return marker


def _request(metafunc: pytest.Metafunc, marker: pytest.Mark) -> Request:
    # Fixtures and parameters both end up here. pytest has no public way to ask.
    taken = {name for name, found in metafunc._arg2fixturedefs.items() if found} | {"request"}
    own = inspect.signature(metafunc.function).parameters
    defaults = {
        name: parameter.default
        for name, parameter in own.items()
        if parameter.default is not parameter.empty and name not in taken
    }
    # The test's own arguments go last, in order: ids take the last one for the label.
    names = [name for name in metafunc.fixturenames if name not in own]
    names += [name for name in own if name in metafunc.fixturenames or name in defaults]
    names = [name for name in names if name not in taken]
    if len(names) == len(defaults):
        raise CaseFileError(
            "the test has no argument for the file to feed. Give it one that is named after a "
            "column, has no default, and is not a fixture or a parameter already."
        )
    renamed = marker.kwargs.get("columns", {})
    for name in renamed:
        if name not in names:
            raise CaseFileError(
                f"columns= names the argument {name!r}, but the file can feed only "
                f'{", ".join(names)}. Write columns={{"argument": "Column name"}}.'
            )
    return Request(
        columns={name: renamed.get(name, name) for name in names},
        defaults=defaults,
        sheet=marker.kwargs.get("sheet"),
        decimal=marker.kwargs.get("decimal"),
    )


def _pass_despite_default(metafunc: pytest.Metafunc, names: tuple[str, ...]) -> None:
    """pytest never passes an argument that has a default, so its column would go unread."""
    if not names:
        return
    info = metafunc.definition._fixtureinfo  # Frozen, but this test's alone.
    object.__setattr__(info, "argnames", info.argnames + names)
    object.__setattr__(info, "initialnames", info.initialnames + names)
    metafunc.fixturenames.extend(name for name in names if name not in metafunc.fixturenames)


def _shown(path: Path, config: pytest.Config) -> str:
    here = config.invocation_params.dir
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
