import itertools
from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_runs import GROUP, case, cases, run, sample, vote

from pytest_selfconsistency.scoring import subsets
from pytest_selfconsistency.scoring.scored import score

# Both "A" and "a" are right, as two answers can be under pytest.approx.
some_samples = st.lists(
    st.builds(
        lambda answer, points: sample(answer, right=answer in "Aa", score=points),
        st.sampled_from("AAaBBC-"),
        st.integers(0, 3),
    ),
    min_size=1,
    max_size=5,
)
quick = settings(derandomize=True, deadline=None, max_examples=60)


def over_every_order(samples, choose):
    def right(order):
        answered = [each for each in order if each.answer is not None]
        return bool(answered) and choose(answered).right

    sizes = range(1, len(samples) + 1)
    return sizes, [fmean(map(right, itertools.permutations(samples, n))) for n in sizes]


def heaviest(weight):
    def choose(order):
        totals = Counter()
        for each in order:
            totals[each.answer] += weight(each)
        return max(order, key=lambda each: totals[each.answer])

    return choose


@quick
@given(some_samples)
def test_majority_is_the_exact_mean_over_every_order(samples):
    ns, expected = over_every_order(samples, heaviest(lambda _: 1))
    assert subsets.majority(samples, ns) == pytest.approx(expected)


@quick
@given(some_samples)
def test_best_of_is_the_exact_mean_over_every_order(samples):
    ns, expected = over_every_order(samples, lambda order: max(order, key=lambda s: s.score))
    assert subsets.best_of(samples, ns) == pytest.approx(expected)


@quick
@given(some_samples)
def test_weighted_is_close_to_the_mean_over_every_order(samples):
    ns, expected = over_every_order(samples, heaviest(lambda each: each.score))
    assert subsets.weighted(samples, ns, "seed", 300) == pytest.approx(expected, abs=0.12)


def sweep_of(members, ns=(3, 5)):
    (found,) = score(run(members, sweep=ns)).sweeps
    return found


def with_vote(members, **changes):
    return [replace(each, votes=[replace(each.votes[0], **changes)]) for each in members]


def test_rows_start_with_greedy_and_one_sample():
    rows = sweep_of(with_vote(cases(2, "AAABB"), greedy=sample("B"))).rows
    assert [(r.n, r.greedy) for r in rows] == [(1, True), (1, False), (3, False), (5, False)]
    assert [r.accuracy for r in rows] == pytest.approx([0, 0.6, 0.7, 1])


@pytest.mark.parametrize(
    ("changes", "cost"), [({}, 0.015), ({"batch": 5}, 0.011), ({"reply_usd": None}, None)]
)
def test_the_prompt_is_paid_once_only_where_samples_came_in_a_batch(changes, cost):
    members = with_vote(cases(1), samples=[sample("A", **changes)] * 5, always_drawn=5)
    assert sweep_of(members).rows[-1].cost_usd == pytest.approx(cost)


def test_a_larger_n_is_suggested_only_while_there_is_more_to_gain():
    assert "larger n" not in sweep_of(cases(60, "AAABC")).advice.text
    assert "larger n" in sweep_of(cases(60, "AAABC") + cases(5, "BBBBB", start=60)).advice.text


@pytest.mark.parametrize(
    ("members", "kind", "words"),
    [
        (cases(60, "AAABC"), "vote", "use n=5, for 100.0% against 60.0% for one sample"),
        (cases(60, "AAAAB"), "vote", "use n=3"),
        (cases(40, "AAAAA") + cases(20, "BBBBB", start=40), "no_gain", "errors are consistent"),
        (with_vote(cases(60, "AAABC"), greedy=sample("A")), "no_gain", "Use temperature 0"),
        (cases(3, "AAABC"), "too_few", "Too few cases"),
        (cases(5, "AAAAA"), "too_few", "Too few cases"),
        (cases(60, "A"), "unknown", "no n above 1"),
        (cases(3, "AAAAA", None), "unknown", "no sample had a label"),
    ],
)
def test_advice(members, kind, words):
    advice = sweep_of(members).advice
    assert advice.kind == kind
    assert words in advice.text


def test_advice_prices_a_point():
    # 60 cases pay for 4 more samples at $0.003, and gain 40 points.
    assert "$0.018 a point" in sweep_of(cases(60, "AAABC")).advice.text


def test_a_test_with_two_votes_is_swept_by_its_first_in_every_case():
    both = case(1, votes=[vote("AAAAA"), vote("BBBBB")], outcome="wrong")
    found = sweep_of([both, case(2, "BBBBB"), case(3, "-----"), case(4, "AAAAA")])
    assert (found.cases, found.rows[-1].accuracy, found.partial) == (4, 0.5, True)


def test_scores_add_best_of_and_weighted_on_the_same_samples():
    samples = [sample("A", score=0.9), sample("B", score=0.5), sample("B", score=0.5)]
    row = sweep_of(with_vote(cases(1), samples=samples)).rows[-1]
    assert (row.accuracy, row.best_of, row.weighted, row.confidence) == (0, 1, 0, None)


def test_confidence_votes_only_when_the_first_sample_is_unsure():
    sure = with_vote([case(1, "BAAAA")], confidence=0.8, probability=0.8)
    unsure = with_vote([case(2, "BAAAA")], confidence=0.8, probability=0.3)
    row = sweep_of(sure + unsure).rows[-1]
    assert (row.accuracy, row.confidence) == (1, 0.5)
    assert row.confidence_cost_usd == pytest.approx(6 * 0.003)


def compared(**marks):
    outcomes = {"+": "correct", "-": "wrong", "!": "error"}
    members = [
        case(f"{name}-{i}", outcome=outcomes[mark], variant=name, pair=str(i))
        for name, row in marks.items()
        for i, mark in enumerate(row)
    ]
    (found,) = score(run(members, compare="prompt")).comparisons
    return found


def test_a_clear_winner_on_the_cases_that_every_value_scored():
    found = compared(old="+------!", new="++++++++")
    assert (found.function, found.cases, found.winner) == (GROUP, 7, "new")
    assert [(v.name, v.wins, v.losses) for v in found.variants] == [
        ("new", None, None),
        ("old", 0, 6),
    ]


def test_the_leader_must_beat_every_rival():
    found = compared(a="++++++++", b="+++++++-", c="--------")
    assert found.winner is None
    assert "too close to call between a and b" in found.verdict


@pytest.mark.parametrize("marks", [{"a": "++"}, {"a": "++", "b": "!!"}])
def test_nothing_to_compare(marks):
    assert "nothing to compare" in compared(**marks).verdict
