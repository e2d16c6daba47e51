"""The page: the verdict, the chart, the summary, then the cases."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.resources import files

from ...scoring.scored import ScoredRun
from .. import closing
from ..outline import sections
from ..parts import Section
from .cases import cases_json
from .chart import chart
from .markup import escaped, parts

_LIMIT = 20
#: The list of cases says all that these do, so they are shown only where scripts cannot run.
_LISTED = ("Wrong cases", "Errors")


def render(scored: ScoredRun) -> Iterator[str]:
    style, script = _asset("report.css"), _asset("report.js")
    headline = closing.headline(scored)
    summary = sections(scored, _LIMIT)
    yield f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_policy(style, script)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Self-consistency {escaped(headline.text)}</title>
<style>{style}</style>
</head>
<body>
<header><span>Self-consistency report</span><a href="#cases">Go to the cases</a></header>
<main>
<section class="verdict {headline.tone}">
<h1>{escaped(headline.text)}</h1>
"""
    yield from parts([*closing.gates(scored, _LIMIT), *closing.stops(scored)])
    yield "</section>\n"
    yield from chart(scored.sweeps)
    yield from _sections(section for section in summary if section.title not in _LISTED)
    yield "<noscript>\n"
    yield from _sections(section for section in summary if section.title in _LISTED)
    yield "<p>Allow scripts, or download this file, to browse every case.</p></noscript>\n"
    yield _case_list(scored)
    yield '</main>\n<script type="application/json" id="data">'
    yield from cases_json(scored)
    yield f"</script>\n<script>{script}</script>\n</body>\n</html>\n"


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _policy(style: str, script: str) -> str:
    """Only our own style and script apply, even if some text got through unescaped."""
    return (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _sections(found: Iterable[Section]) -> Iterator[str]:
    for section in found:
        yield f"<section><h2>{escaped(section.title)}</h2>\n" if section.title else "<section>\n"
        yield from parts(section.parts)
        yield "</section>\n"


def _case_list(scored: ScoredRun) -> str:
    outcomes = Counter(case.outcome for case in scored.run.cases)
    options = "".join(
        f'<option value="{outcome}">{outcome} ({number:,})</option>'
        for outcome, number in sorted(outcomes.items())
    )
    return f"""<section id="cases" hidden>
<h2>Cases, worst first</h2>
<div class="filters" role="search">
<input id="search" type="search" aria-label="Search" autocomplete="off"
 placeholder="Search names, prompts, replies">
<select id="outcome" aria-label="Outcome" autocomplete="off">
<option value="">all outcomes</option>{options}</select>
</div>
<p id="status" role="status"></p>
<div id="list"></div>
<button id="more" type="button">Show more</button>
</section>
"""
