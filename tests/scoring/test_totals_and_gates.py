from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_runs import GROUP, case, cases, run, vote

from pytest_selfconsistency.sampling.spend import Spend
from pytest_selfconsistency.scoring.figures import dollars, percent
from pytest_selfconsistency.scoring.results import Suite
from pytest_selfconsistency.scoring.scored import score


def suite_of(correct, wrong, **changes):
    return cases(correct, "A", **changes) + cases(wrong, "B", start=correct, **changes)


def test_errors_and_skips_count_in_neither_rate():
    extra = [case("e", "BBB", outcome="error"), case("s", "BBB", outcome="skipped")]
    totals = score(run(suite_of(3, 1) + extra)).totals
    assert (totals.cases, totals.errors, totals.skipped) == (6, 1, 1)
    assert totals.accuracy == totals.pass_rate == 0.75


def test_the_interval_is_wilsons():
    assert score(run(suite_of(87, 13))).totals.interval == pytest.approx((0.790, 0.922), abs=1e-3)


def test_pass_rate_takes_only_the_samples_always_drawn_and_no_judge():
    votes = [vote("ABAAA", always_drawn=2), vote("A"), vote("BBB", kind="judge")]
    members = [case(1, votes=votes), case(2, "AAA-")]
    assert score(run(members)).totals.pass_rate == 0.75


def test_a_vote_that_all_abstained_is_all_misses_only_where_the_group_has_labels():
    assert score(run([case(1, "AA"), case(2, "--")])).totals.pass_rate == 0.5
    unlabelled = [case(1, "AA", None, group="other"), case(2, "--", group="other")]
    assert score(run(unlabelled)).totals.pass_rate is None
    assert score(run([*unlabelled, case(3, "AA")])).totals.pass_rate == 1


def test_spend_comes_from_the_run_even_for_a_group_with_no_case():
    scored = score(run(cases(1), spend={"abandoned": Spend(samples=4, cost_usd=0.5)}))
    assert {g.id: g.totals.spend.samples for g in scored.groups} == {GROUP: 0, "abandoned": 4}
    assert scored.totals.spend.cost_usd == 0.5


def test_unseen_cost_makes_its_group_and_the_total_unknown():
    scored = score(run([case(1, unseen_cost=True), case(2, group="seen")]))
    assert [group.totals.spend.cost_usd is None for group in scored.groups] == [True, False]
    assert scored.totals.spend.cost_usd is None


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 60), st.integers(1, 60))
def test_a_gate_passes_at_exactly_its_threshold_and_fails_one_case_below(correct, wrong):
    bar = correct / (correct + wrong)
    at = score(run(suite_of(correct, wrong, min_pass_rate=bar), min_accuracy=bar))
    below = score(run(suite_of(correct - 1, wrong + 1, min_pass_rate=bar), min_accuracy=bar))
    assert [gate.passed for gate in [*at.gates, *below.gates]] == [True, True, False, False]


def test_a_near_miss_shows_enough_digits_to_see_it():
    (gate,) = score(run(suite_of(2, 1), min_accuracy=0.6667)).gates
    assert "66.667% is below 66.670%" in gate.detail


def test_each_marker_threshold_judges_the_cases_that_carry_it():
    members = [case(1, "A", min_accuracy=1), case(2, "B", min_accuracy=0.5), case(3, "A")]
    assert [gate.passed for gate in score(run(members)).gates] == [True, False]


@pytest.mark.parametrize(
    ("failing", "reason"),
    [
        (run([case(1), case(2, outcome="error")], min_accuracy=0), "1 error"),
        (run([case(1, "B", tolerated=False)], min_accuracy=0), "no gate covers"),
        (run([case(1, "B", tolerated=False)], defer_gates=True), "no gate covers"),
        (run(cases(1), pytest_failed=True), "pytest failed"),
        (run(cases(1), incomplete="interrupted"), "interrupted"),
        (run(cases(1), suite=Suite([], ["lost"])), "1 selected case gave no result"),
        (run(cases(2, outcome="skipped"), min_accuracy=0), "1 gate failed"),
        (run(cases(2, outcome="skipped", min_pass_rate=0)), "1 gate failed"),
        (run([case(1, "A", None, outcome="correct", min_pass_rate=0)]), "1 gate failed"),
        (run([], min_accuracy=0), "1 gate failed"),
    ],
)
def test_what_fails_a_run(failing, reason):
    scored = score(failing)
    assert not scored.passed
    assert reason in scored.failures[0]


def test_an_incomplete_run_passes_no_gate():
    scored = score(run(cases(3, min_accuracy=0), min_accuracy=0, incomplete="interrupted"))
    assert [gate.passed for gate in scored.gates] == [False, False]


def test_an_ini_gate_ignores_only_a_run_that_selected_no_case():
    empty = run([], min_accuracy=0.5, from_ini=["min_accuracy"])
    assert score(empty).passed
    assert not score(replace(empty, cases=cases(1, outcome="skipped"))).passed


def test_a_shard_has_no_gates():
    scored = score(run(cases(2, "B", min_accuracy=1), min_accuracy=1, defer_gates=True))
    assert scored.passed
    assert not scored.gates


def test_figures_never_round_to_free_or_perfect():
    amounts = [None, 0, 0.0000042, 0.5, 1234.5]
    assert list(map(dollars, amounts)) == ["unknown", "$0", "$0.0000042", "$0.50", "$1,234.50"]
    assert list(map(percent, [0, 0.00001, 0.99999, 1])) == ["0.0%", "0.1%", "99.9%", "100.0%"]
