"""What the HTML report holds, read without a browser."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from made_up_runs import GROUP, case, cases, run, sample, vote

from pytest_selfconsistency.reports.html import render
from pytest_selfconsistency.reports.html.axes import accuracy_axis, cost_axis
from pytest_selfconsistency.scoring.baseline import Entry
from pytest_selfconsistency.scoring.scored import score


def page_of(members, baseline=None, **rules):
    return "".join(render(score(run(members, **rules), baseline)))


def listed(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])


def svg_of(page):
    return ElementTree.fromstring(re.search(r"<svg.*</svg>", page, re.DOTALL)[0])


def read_off(svg, side, kind):
    """The value of each point, as a reader would take it from the labels of that axis."""
    ticks = svg.findall(f"text[@class='{side}']")
    low, high = (float(tick.text.strip("$%")) for tick in (ticks[0], ticks[-1]))
    points = svg.findall(f".//circle[@class='{kind}']")
    return [high - (high - low) * float(point.get("cy")[:-1]) / 100 for point in points]


def test_the_verdict_comes_first_then_the_chart_then_the_cases():
    page = page_of(cases(3) + cases(1, "BBA", start=3), min_accuracy=0.9, sweep=[1, 3])
    marks = ["<h1>FAILED: 1 gate failed.", "Gate FAILED:", "<svg", "Sweep of", "Cases, worst first"]
    places = [page.index(mark) for mark in marks]
    assert places == sorted(places)


def test_cases_are_listed_worst_first():
    members = [
        case("skipped", outcome="skipped", votes=[]),
        case("sure", "AAA"),
        case("close", "AAB"),
        case("stopped", outcome="error", stopped=True, votes=[]),
        case("split", "BBA"),
        case("consistent", "BBB"),
        case("broke", "BBA"),
        case("uncovered", "BBA", tolerated=False),
        case("error", outcome="error"),
    ]
    baseline = {f"{GROUP}[broke]": Entry(True, 10, 10, labels=("A",))}
    assert [each["id"] for each in listed(page_of(members, baseline))] == [
        member.id for member in reversed(members[3:])
    ] + [f"{GROUP}[{name}]" for name in ("close", "sure", "skipped")]


def test_the_chart_puts_accuracy_and_cost_on_their_own_axes():
    greedy = [replace(vote("AAB"), greedy=sample(answer)) for answer in "AB"]
    members = [case(at, votes=[each]) for at, each in enumerate(greedy)]
    svg = svg_of(page_of(members, sweep=[1, 3]))
    assert read_off(svg, "left", "accuracy") == pytest.approx([50, 66.67, 100], abs=0.01)
    assert read_off(svg, "right", "cost") == pytest.approx([0.006, 0.006, 0.018], abs=1e-5)
    assert [text.text for text in svg.findall("text[@class='below']")] == ["greedy", "1", "3"]


def test_a_group_of_unknown_cost_has_no_cost_line():
    unknown = cases(2, group="test_app.py::test_other", unseen_cost=True)
    page = page_of(cases(2) + unknown, sweep=[1, 3])
    lines = [[line.get("class") for line in g.findall("line")] for g in svg_of(page).findall("g")]
    assert lines == [["cost", "accuracy"], ["accuracy"]]
    assert "test_other (cost unknown)" in page
    assert not svg_of(page_of(unknown, sweep=[1, 3])).findall("text[@class='right']")


def test_there_is_no_chart_without_a_sweep_or_without_labels():
    assert "<svg" not in page_of(cases(2))
    assert "<svg" not in page_of(cases(2, label=None, outcome="correct"), sweep=[1, 3])


def test_groups_that_the_chart_has_no_colour_for_are_counted():
    page = page_of([case(0, group=f"test_app.py::test_{at}") for at in range(12)], sweep=[1])
    assert len(svg_of(page).findall("g")) == 10
    assert "... and 2 more groups" in page


@pytest.mark.parametrize(
    "rates", [[0], [1], [0, 1], [0.02, 0.1], [0.5, 0.5], [0.33, 0.97], [0.77, 1]]
)
@pytest.mark.parametrize("cost", [0, 3e-7, 0.4, 1234])
def test_the_axes_hold_every_value(rates, cost):
    axis = accuracy_axis(rates)
    assert 0 <= axis.ticks[0] <= 100 * min(rates) <= 100 * max(rates) <= axis.ticks[-1] <= 100
    assert 0 <= cost_axis([cost], axis.steps).y(cost) <= 100


def test_a_large_run_keeps_every_case_and_gives_the_room_to_the_worst():
    text = "Start. " + "Thinking. " * 3000 + "The end."
    wordy = vote("A" * 10, samples=[sample("A", text=text)] * 10, prompt=text)
    members = [*cases(2500, votes=[wordy] * 3), case("worst", outcome="wrong", votes=[wordy])]
    page = page_of(members)
    worst, *_, best = found = listed(page)
    assert len(found) == len(members)
    assert len(page.encode()) < 22e6
    assert len(worst["votes"][0]["replies"]) == 10
    assert re.fullmatch(r"Start\..*characters cut.*The end\.", worst["votes"][0]["prompt"])
    assert best["votes"][0]["tally"] == [["A", 10, 10, True]]
    assert best["votes"][0]["note"].startswith("10 samples left out")
    assert best["note"].startswith("2 earlier votes left out")
