import copy
import datetime

import pytest
from pydantic import BaseModel, ConfigDict, Field, RootModel

from pytest_selfconsistency import answers
from pytest_selfconsistency.answers import LabelError, ReplyText, ToolCall


def is_right(reader, reply, label):
    return answers.matches(reader(reply), answers.read_label(reader, label))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"intent": "refund"}', "refund"),
        ('Use {braces} like {"intent": "x"}. Mine: {"intent": "refund"} Done {ok}', "refund"),
        ('{"intent": "refund"}\n{"confidence": 1}', "refund"),
        ('[{"intent": "refund"}]', "refund"),
        ('{"intent": "refund", "why": "line\nbreak </think>"}', "refund"),
        ('{"intent": false}', False),
        ('{"intent": 0}', 0),
        ('{"intent": ["a", "b"]}', ["a", "b"]),
        ('<think>{"intent": "x"}</think>{"intent": "refund"}', "refund"),
        ('Format: {"intent": <name>}\n{"intent": "refund"}', "refund"),
        ('{"intent": null}', None),
        ('{"intent": NaN}', None),
        ('{"other": {"intent": "x"}}', None),
        ('[{"intent": "a"}, {"intent": "b"}]', None),
        ('{"draft": {"intent": "x"}, "intent": "ref', None),
        ('Like {"intent": "x"}. Mine: {"intent": "ref', None),
        ("refund", None),
    ],
)
def test_json_field(reply, expected):
    answer = answers.json_field("intent")(reply)
    assert (answer, type(answer)) == (expected, type(expected))


def test_json_field_follows_a_path():
    assert answers.json_field("items.1.sku")('{"items": [{}, {"sku": "x"}]}') == "x"
    assert answers.json_field("items.2.sku")('{"items": [{}, {"sku": "x"}]}') is None
    assert answers.json_field("a.b")('{"a.b": 1}') == 1


class Line(BaseModel):
    sku: str
    count: int = 1


class Invoice(BaseModel):
    model_config = ConfigDict(strict=True)

    total: float
    due: datetime.date = Field(alias="dueDate")
    line: Line
    note: str


REPLY = '```json\n{"total": 3.3, "dueDate": "2021-03-04", "line": {"sku": "a"}, "note": "hi"}\n```'
LABEL = {"total": 3.3, "due": "2021-03-04", "line": {"sku": "a"}}
INVOICE = answers.fields(Invoice, ignore=["note"])


def test_an_answer_is_the_users_model_but_ignored_fields_do_not_vote():
    answer = INVOICE(REPLY)
    assert isinstance(answer, Invoice)
    assert answer.note == "hi"
    assert answers.same(answer, answers.fields(Invoice, ignore="note")(REPLY.replace("hi", "ho")))
    assert not answers.same(answer, INVOICE(REPLY.replace("3.3", "3.4")))
    assert "note" not in answers.plain(answer)
    whole = answers.fields(Invoice)
    assert not answers.same(whole(REPLY), whole(REPLY.replace("hi", "ho")))


@pytest.mark.parametrize(
    "reply", ["", "no", '{"total": 1}', REPLY.replace("3.3", '"x"'), REPLY[:50]]
)
def test_an_invalid_reply_abstains(reply):
    assert INVOICE(reply) is None


@pytest.mark.parametrize(
    "label",
    [
        LABEL,
        {**LABEL, "note": "other"},
        {**LABEL, "total": pytest.approx(3.31, abs=0.1)},
        '{"total": "3.3", "dueDate": "2021-03-04", "line": {"sku": "a", "count": 1}}',
        Invoice(total=3.3, dueDate=datetime.date(2021, 3, 4), line=Line(sku="a"), note=""),
    ],
)
def test_forms_of_a_label(label):
    assert is_right(INVOICE, REPLY, label)
    assert not is_right(INVOICE, REPLY.replace("3.3", "9.9"), label)


@pytest.mark.parametrize(
    "label", ["banana", None, {"total": 3.3}, {**LABEL, "totl": 1}, {**LABEL, "due": "soon"}]
)
def test_a_label_that_is_not_the_model_is_an_error(label):
    with pytest.raises(LabelError):
        answers.read_label(INVOICE, label)


def test_a_failure_names_its_fields():
    read = answers.read_label(INVOICE, {**LABEL, "line": {"sku": "b"}})
    assert answers.field_matches(INVOICE(REPLY), read) == {
        "total": True,
        "due": True,
        "line": False,
    }
    assert answers.differences(INVOICE(REPLY), read) == ['line.sku: got "a", expected "b"']


def test_a_root_model():
    reader = answers.fields(RootModel[list[int]])
    assert is_right(reader, "[1, 2]", [1, 2])
    assert is_right(reader, "```json\n[1, 2]\n```", "[1, 2]")
    assert not is_right(reader, "[1, 2]", [2, 1])


def test_fields_checks_its_arguments():
    with pytest.raises(TypeError, match="Pydantic model"):
        answers.fields(dict)
    for ignore in (["skew"], ["sku", "count"]):
        with pytest.raises(ValueError, match="sku, count"):
            answers.fields(Line, ignore=ignore)


def calling(*calls):
    return ReplyText(
        "",
        [
            {"id": f"call_{i}", "type": "function", "function": {"name": name, "arguments": given}}
            for i, (name, given) in enumerate(calls)
        ],
    )


OSLO = ("weather", '{"city": "Oslo", "days": 2}')
ROME = ("weather", '{"city": "Rome", "days": 2}')
OSLO_LABEL = {"name": "weather", "arguments": {"days": 2, "city": "Oslo"}}


def test_a_tool_call_is_its_name_and_arguments():
    assert answers.tool_call(calling(OSLO)) == ToolCall("weather", {"city": "Oslo", "days": 2})
    assert answers.tool_call(calling(("now", ""))) == ToolCall("now")
    assert answers.tool_call(copy.deepcopy(calling(OSLO))).name == "weather"


@pytest.mark.parametrize(
    "label",
    [
        OSLO_LABEL,
        [OSLO_LABEL],
        "weather",
        ("weather", {"city": "Oslo", "days": pytest.approx(2.01, abs=0.1)}),
        '{"name": "weather", "arguments": {"city": "Oslo", "days": 2}}',
        ToolCall("weather", {"city": "Oslo", "days": 2}),
    ],
)
def test_forms_of_a_tool_label(label):
    assert is_right(answers.tool_call, calling(OSLO), label)
    for wrong in (calling(("time", OSLO[1])), calling(OSLO, OSLO), "No tool is needed."):
        assert not is_right(answers.tool_call, wrong, label)


def test_several_calls_are_one_answer_in_any_order():
    one, other = answers.tool_call(calling(OSLO, ROME)), answers.tool_call(calling(ROME, OSLO))
    assert answers.same(one, other)
    assert answers.spell(one) == answers.spell(other)
    assert is_right(answers.tool_call, calling(OSLO, ROME), ["weather", OSLO_LABEL])
    assert not is_right(answers.tool_call, calling(OSLO, ROME), [OSLO_LABEL, OSLO_LABEL])


@pytest.mark.parametrize("label", [None, "", "none", []])
def test_calling_no_tool_is_an_answer(label):
    assert answers.spell(answers.tool_call("Hello!")) == "no tool"
    assert is_right(answers.tool_call, "Hello!", label)
    assert not is_right(answers.tool_call, calling(OSLO), label)


@pytest.mark.parametrize("arguments", ['{"city": "Os', "[1]", "null"])
def test_broken_arguments_abstain(arguments):
    assert answers.tool_call(calling(OSLO, ("weather", arguments))) is None


@pytest.mark.parametrize("label", [18, "call the weather tool", {"name": "weather", "args": {}}])
def test_a_label_that_is_no_call_is_an_error(label):
    with pytest.raises(LabelError, match="not a tool call"):
        answers.read_label(answers.tool_call, label)


def test_a_wrong_call_names_the_argument():
    read = answers.read_label(answers.tool_call, OSLO_LABEL)
    assert answers.differences(answers.tool_call(calling(ROME)), read) == [
        'arguments.city: got "Rome", expected "Oslo"'
    ]
