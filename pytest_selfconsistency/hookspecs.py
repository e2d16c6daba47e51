"""Hooks for a conftest.py or a plugin to implement. The built-ins use them too."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import openai

    from .sampling.provider import Provider
    from .scoring.scored import ScoredRun


@pytest.hookspec(firstresult=True)
def pytest_sc_client(config: pytest.Config) -> "openai.OpenAI | openai.AsyncOpenAI | None":
    """Return the OpenAI client to sample through: Azure, a proxy, refreshing tokens.

    Not called in a replay. A nested conftest.py answers for the tests below it.
    """


@pytest.hookspec(firstresult=True)
def pytest_sc_provider(config: pytest.Config, item: pytest.Item) -> "Provider | None":
    """Return a service that is not OpenAI-compatible. It takes the place of the client.

    `item` is the first test that needs it. All tests under the same conftest.py files share it.
    """


@pytest.hookspec
def pytest_sc_report(config: pytest.Config, run: "ScoredRun") -> None:
    """Receive the finished run, once. Under xdist this is called in the controller."""
