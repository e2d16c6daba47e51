"""Model-written, model-labelled replies for `choice`, `label` and `yes_no`."""

import enum

import pytest

from pytest_selfconsistency import answers

CHOICES = [
    ("C", "C"),
    ("c", "C"),
    ("(b)", "B"),
    ("b) Paris", "B"),
    ("[D]", "D"),
    ("A", "A"),
    ("A.", "A"),
    ("Option C", "C"),
    ("C - the mitochondria", "C"),
    ("B\n\nOption A ignores friction, and C doubles it.", "B"),
    ("The correct answer is **B) 42**.", "B"),
    ("The correct option is D, not A.", "D"),
    ("The best choice is (A).", "A"),
    ("The answer is A because B is too large.", "A"),
    ("The answer is option b.", "B"),
    ("Answer: C. A cell wall is absent.", "C"),
    ("Answer: B, a prime number", "B"),
    ("**Answer:**\n\nD", "D"),
    ("Final answer: $\\boxed{\\text{C}}$", "C"),
    ("So the answer is $\\boxed{\\textbf{(D)}\\ 2x-y=7a}$.", "D"),
    ("<answer>B</answer>", "B"),
    ('{"answer": "c", "why": "A and B fail"}', "C"),
    ("The answer is A. Wait, no: the answer is C.", "C"),
    ("The answer is A. Actually, it's C.", "C"),
    ("Option B is correct. Option A is too small.", "B"),
    ("B is the correct answer.", "B"),
    ("I would choose C.", "C"),
    ("I'd go with option D here.", "D"),
    ("A is wrong and B is wrong, so it must be C.", "C"),
    ("A) too low\nB) too high\nC) fits\nD) negative\n\nSo the answer is C.", "C"),
    ("A. Incorrect.\nB. Incorrect.\nC. Correct.\nD. Incorrect.", "C"),
    ("A careful reading points to **D**.", "D"),
    ("x = 4, which corresponds to option B.", "B"),
    ("The capital of France is (B) Paris.", "B"),
    ("The answer is not A. It is B.", "B"),
    ("<think>The answer is A.</think>B", "B"),
    ("I believe B.", "B"),
    ("After weighing them, C.", "C"),
    ("Let me think.\n\nC) Paris", "C"),
    ("The answer is Paris (B).", "B"),
    ("The answer is A given the data.", "A"),
    ("The answer is C, D is a trap.", "C"),
    ("The options are A, B, C, D.", None),
    ("A dog is an animal.", None),
    ("Vitamin C helps.", None),
    ("The answer is A or B.", None),
    ("Answer: A, C", None),
    ("Both A and B are correct.", None),
    ("The answer is E.", None),
    ("The answer is not B.", None),
    ("B looks close. The answer is none of the above.", None),
    ('The answer is B.\nAction: Answer("None of the above")', None),
    ('Answer("A") or Answer("C")', None),
    ("A) 1\nB) 2\nC) 3\nD) 4", None),
    ("I cannot answer that.", None),
]
INTENTS = [
    "billing",
    "card_arrival",
    "card_arrival_delay",
    "Refund",
    "technical",
    "not spam",
    "spam",
]
LABELS = [
    ("REFUND", "Refund"),
    ('"billing"', "billing"),
    ("card-arrival-delay", "card_arrival_delay"),
    ("card\\_arrival", "card_arrival"),
    ("**Intent:** card arrival delay", "card_arrival_delay"),
    ("Label: technical\nReason: no billing or refund problem is described.", "technical"),
    ("billing\n\nThe customer does ask for a refund too, but later.", "billing"),
    ("[billing] I want a refund for this.", "billing"),
    ('{"intent": "refund", "runner_up": "billing"}', "Refund"),
    ("<category>technical</category>", "technical"),
    ("This is a billing question.", "billing"),
    ("This is not billing; it is a refund request.", "Refund"),
    ("This is about a refund rather than billing.", "Refund"),
    ("It mentions billing, but I would classify it as technical.", "technical"),
    ("Billing comes up, but the best fit is **refund**.", "Refund"),
    ("The ticket mentions billing and a crash. It falls under technical.", "technical"),
    ("Category: billing\nActually, category: refund", "Refund"),
    ("The category is refund, as billing was right.", "Refund"),
    ("Not spam.", "not spam"),
    ("This is spam.", "spam"),
    ("This isn't spam.", None),
    ("This is not about billing.", None),
    ("billing or refund", None),
    ("billing, refund", None),
    ("Category: billing/refund", None),
    ("It could be billing. It could also be a refund matter.", None),
    ("A non-technical matter.", None),
    ("card_arrival_time", None),
    ("Refunded already.", None),
    ("Category: shipping", None),
    ("Category: shipping\nReason: the billing address is the same.", None),
    ("I cannot classify this billing text.", None),
]
VERDICTS = [
    ("Yes", True),
    ("yes.", True),
    ("**No**", False),
    ("NO", False),
    ("True", True),
    ("false", False),
    ("Y", True),
    ("Yes, there is no reason to doubt it.", True),
    ("Yes it is.", True),
    ("No it is not.", False),
    ("No. Some say yes, but they are mistaken.", False),
    ("No - the dates differ.", False),
    ("Absolutely not.", False),
    ("Nope!", False),
    ("No doubt about it: yes.", True),
    ("7 has no other divisors. So, yes.", True),
    ("7 has no other divisors. So yes, it is prime.", True),
    ("The statement is false.", False),
    ("Is it prime? Yes.", True),
    ("The short answer is no.", False),
    ("The answer is no because 9 = 3 * 3.", False),
    ("Reasoning: yes, it is polite, but off topic.\nVerdict: NO", False),
    ('{"answer": false, "note": "yes, really"}', False),
    ("\\boxed{\\text{Yes}}", True),
    ("Yes. Wait, actually, no.", False),
    ("<think>No.</think>Yes", True),
    ("Well, yes.", True),
    ("Yes the sky is blue", True),
    ("No problem! Yes, it is.", True),
    ("Sure! No, it isn't.", False),
    ("Yes and no.", None),
    ("Yes/No", None),
    ("Please answer yes or no.", None),
    ("No one knows.", None),
    ("There is no way to tell.", None),
    ("I can't say yes.", None),
    ("Maybe.", None),
    ("Yesterday, nothing happened.", None),
]


@pytest.mark.parametrize(("reply", "expected"), CHOICES)
def test_choice(reply, expected):
    assert answers.choice("ABCD")(reply) == expected


@pytest.mark.parametrize(("reply", "expected"), LABELS)
def test_label(reply, expected):
    assert answers.label(INTENTS)(reply) == expected


@pytest.mark.parametrize(("reply", "expected"), VERDICTS)
def test_yes_no(reply, expected):
    assert answers.yes_no(reply) is expected


def test_choices_may_be_digits_or_lower_case():
    assert answers.choice("1234")("The answer is (3).") == "3"
    assert answers.choice("abcd")("Answer: B") == "b"


def test_the_pronoun_is_not_option_i():
    assert answers.choice("ABCDEFGHIJ")("I think the answer is J.") == "J"


def test_labels_may_be_enum_members_numbers_or_symbols():
    mood = enum.Enum("Mood", {"UP": "positive", "DOWN": "negative"})
    assert answers.label(mood)("Sentiment: Negative") is mood.DOWN
    assert answers.label([1, 2, 3])("Label: 2") == 2
    assert answers.label([1, 2, 3])("2.5") is None
    assert answers.label(["C", "C++", "C#"])("It is C++.") == "C++"
    for reply in ("Reverted payment", "reverted_payment?"):
        assert answers.label(["reverted_payment?"])(reply) == "reverted_payment?"


@pytest.mark.parametrize("options", ["", "AA", "A, B", ["yes", "no"]])
def test_choice_refuses_what_is_not_letters(options):
    with pytest.raises(ValueError, match="distinct letters"):
        answers.choice(options)


@pytest.mark.parametrize("labels", [[], "spam", ["top_up", "Top up"], ["a", ""]])
def test_label_refuses_a_set_it_could_not_tell_apart(labels):
    with pytest.raises(ValueError, match="list of labels"):
        answers.label(labels)
