"""Model-written, model-labelled replies for `final`, `text`, `regex` and `date`."""

import re

import pytest

from pytest_selfconsistency import answers

FINAL = [
    ("18", 18),
    ("$1,250.00", 1250),
    ("The answer is 18 dollars.", 18),
    ("The answer is 7 dozen eggs in 4 weeks.", 7),
    ("The answer is twelve.", 12),
    ("The answer is 3/4.", 0.75),
    ("The answer is 5km.", 5),
    ("Answer: 16 - 7 = 9", 9),
    ("Answer: She has 18 eggs left.", 18),
    ("9 * 2 = 18\n#### 18", 18),
    ("She makes $18 every day.", 18),
    ("So she saves **$6** by buying 18 flowers.", 6),
    ("90 / 7.5 = 12\nIt will take Carlos 12 years.", 12),
    ("The answer is 10. Wait, it's 11.", 11),
    ("Paris", "paris"),
    ("  **Paris.**\n", "paris"),
    ("The answer is Paris.", "paris"),
    ("**Answer: Paris**", "paris"),
    ('The answer is "Paris", the capital since 987.', "paris"),
    ("The answer is Paris because it is the seat of government.", "paris"),
    ("The answer is St. Louis. It lies on the river.", "st. louis"),
    ("The answer is Paris. I hope this answer is helpful.", "paris"),
    ("The capital of France is Paris.", "paris"),
    ("The capital of France is **Paris**, home to 2 million.", "paris"),
    ("Paris\n\nIt has been the capital since 987.", "paris"),
    ("Think of the river that runs through it.\n\nParis", "paris"),
    ("\\boxed{\\text{Paris}}", "paris"),
    ('{"answer": "Caf\\u00e9"}', "café"),
    ("I don't think it is Paris.", "i don't think it is paris"),
    ("The answer is Paris or Lyon.", "paris or lyon"),
    ("C", "c"),
    ("The answer is (C).", "c"),
    ("The answer is C) 42", "c"),
    ("B. Paris", "b"),
    ("The answer is option B.", "b"),
    ('Thought: 3 + 4 = 7\nAction: Answer("C")', "c"),
    ("So the answer is $\\boxed{\\textbf{(D)}\\ 7}$.", "d"),
    ("The answer is E. coli.", "e. coli"),
    ("The answer is C++.", "c++"),
    ("Yes, 7 is prime.", "yes"),
    ("The answer is 11/22/2001.", "11/22/2001"),
    ("Today is 11/21/2001.\nThe date tomorrow is 11/22/2001.", "11/22/2001"),
    ("The answer is 3 March 2021.", "3 march 2021"),
    ("2001-11-22", "2001-11-22"),
    ("1b", "1b"),
    ("The answer is 1b.", "1b"),
    ("Label: 1b", "1b"),
    ("007", "007"),
    ("The answer is 3:45.", "3:45"),
    ("The answer is 5 pm.", "5 pm"),
    ("The answer is 1.2.3", "1.2.3"),
    ("The answer is 555-1234.", "555-1234"),
    ("The answer is 12 Angry Men.", "12 angry men"),
    ("Apollo 11", "apollo 11"),
    ("The mission was Apollo 11.", "apollo 11"),
    ("The answer is 3 or 4.", "3 or 4"),
    ("The answer is unknown.", "unknown"),
    ("\\boxed{2} or \\boxed{3}", "2 or 3"),
    ("The answer is (B) or (C).", "(b) or (c)"),
    ("The answer is 3 (or 4).", "3 (or 4)"),
    ("Let's work this out.\nShe makes $18 every day.", 18),
    ("", None),
    ("<think>Paris", None),
    ("I cannot work this out.", None),
    ('{"answer": null}', None),
]
DATES = [
    ("2021-03-04", "2021-03-04"),
    ("2021/3/4", "2021-03-04"),
    ("2021-03-04T10:00:00Z", "2021-03-04"),
    ("3/4/2021", "2021-03-04"),
    ("03-04-2021", "2021-03-04"),
    ("25/12/2021", "2021-12-25"),
    ("04.03.2021", "2021-03-04"),
    ("4 March 2021", "2021-03-04"),
    ("the 4th of March, 2021", "2021-03-04"),
    ("04-Mar-2021", "2021-03-04"),
    ("Sept. 9, 1999", "1999-09-09"),
    ("The answer is Thursday, March 4, 2021, a day after March 3, 2021.", "2021-03-04"),
    ("It is due on **May 6, 2002**, a week after April 29, 2002.", "2002-05-06"),
    ("One week from 6/18/2019 is 6/25/2019.", "2019-06-25"),
    ("It was 6/17/2019, the day before 6/18/2019.", "2019-06-17"),
    ("\\boxed{\\text{01/02/1986}}", "1986-01-02"),
    ('{"answer": "2020-02-29", "today": "2020-02-28"}', "2020-02-29"),
    ("The answer is 02/30/2021.", None),
    ("The answer is 3/4/21.", None),
    ("The answer is March 2021.", None),
    ("Today is 3/3/2021. The answer is March 4.", None),
    ("It is 02/01/1986 (in the UK) or 01/02/1986 (in the US).", None),
    ("She was born on 3/4/1990. We cannot determine today's date.", None),
    ("The answer is MM/DD/YYYY.", None),
]


@pytest.mark.parametrize(("reply", "expected"), FINAL)
def test_final(reply, expected):
    assert answers.final(reply) == expected


@pytest.mark.parametrize(("reply", "expected"), DATES)
def test_date(reply, expected):
    assert answers.plain(answers.date(reply)) == expected


def test_day_first_dates():
    assert str(answers.date_day_first("It is 03/04/2021.")) == "2021-04-03"
    assert str(answers.date_day_first("It is 2021-03-04.")) == "2021-03-04"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("  Hello,\n  World! ", "hello, world"),
        ("3.10", "3.10"),
        ("I have 2 cats.", "i have 2 cats"),
        ("Let me think.\nAnswer: Blue, the colour of the sky", "blue, the colour of the sky"),
        ("<think>hm</think>`ls -l`", "ls -l"),
        (" \n", None),
    ],
)
def test_text(reply, expected):
    assert answers.text(reply) == expected


@pytest.mark.parametrize(
    ("pattern", "reply", "expected"),
    [
        (r"score=(\d+)", "score=1, no, score=2", "2"),
        (r"[A-Z]{3}-\d+", "See ABC-12.", "ABC-12"),
        (r"a=(\d)|b=(\d)", "b=4", "4"),
        (re.compile("ok", re.IGNORECASE), "OK", "OK"),
        (r"\d+", "<think>3</think> none", None),
        (r"\d*", "7 up", "7"),
    ],
)
def test_regex(pattern, reply, expected):
    assert answers.regex(pattern)(reply) == expected
