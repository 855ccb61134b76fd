import pytest

from turngate.tools import Intent, ToolError

CALL = {"question": "Which?", "choices": ["a", "b"]}


def test_a_question_becomes_an_intent_with_its_choices_trimmed_and_in_order(tools):
    intent = tools.inspect("ask_user", question="Tea\nor coffee? ", choices=["Tea\n", " Coffee"])
    assert intent == Intent("Tea\nor coffee?", choices=("Tea", "Coffee"))


def test_the_largest_question_is_accepted(tools):
    choices = tuple(str(digit) * 75 for digit in range(10))
    assert tools.inspect("ask_user", question="?" * 2000, choices=choices).choices == choices


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question": " \n"}, "question: .* at least 1 character"),
        ({"question": "?" * 2001}, "question: .* at most 2000 characters"),
        ({"choices": "ab"}, "choices: .* valid list"),
        ({"choices": ["a"]}, "choices: .* at least 2 items"),
        ({"choices": list("abcdefghijk")}, "choices: .* at most 10 items"),
        ({"choices": ["a", " "]}, "choices: .* at least 1 character"),
        ({"choices": ["a", "b" * 76]}, "choices: .* at most 75 characters"),
        ({"choices": ["a", "b\nc"]}, "single line"),
        ({"choices": ["a", "b\u2028c"]}, "single line"),
        ({"choices": ["a", "a "]}, "must differ"),
    ],
)
def test_a_question_that_buttons_cannot_show_is_refused_with_the_reason(tools, change, message):
    with pytest.raises(ToolError, match=message):
        tools.inspect("ask_user", **CALL | change)


async def test_a_question_never_answers_itself(tools):
    with pytest.raises(ToolError, match="Only a person"):
        await tools.run("ask_user", **CALL)
