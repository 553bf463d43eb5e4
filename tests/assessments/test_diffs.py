"""Line diffs, and which way a tool's bounds moved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assessments.presenters.definitions import DefinitionChange
from assessments.presenters.diffs import diff_lines, excerpt
from boundary.invisible import visible
from fieldkit.tools.lists import read_lists
from tests import building

TEXT = st.text("ab \t\n\u200b", max_size=30)


def shown(before, after):
    return [(line.number, line.sign + line.text) for line in diff_lines(before, after)]


@given(TEXT, TEXT)
def test_texts_have_a_changed_line_exactly_when_they_differ(before, after):
    assert any(line.mark != "same" for line in diff_lines(before, after)) == (before != after)


@given(TEXT, TEXT)
def test_a_diff_with_all_its_context_holds_both_texts(before, after):
    lines = list(diff_lines(f"{before}\nx", f"{after}\ny", context=99))
    sides = ["\n".join(line.text for line in lines if line.mark != other) for other in ("added", "removed")]
    assert sides == [f"{before}\nx", f"{after}\ny"]


def test_only_two_lines_around_a_change_are_shown():
    before = "".join(f"line {n}\n" for n in range(1, 21))
    assert shown(before, before.replace("line 9\n", "")) == [
        (7, " line 7"),
        (8, " line 8"),
        (9, "-line 9"),
        (9, " line 10"),
        (10, " line 11"),
    ]


def test_one_changed_word_in_a_huge_line_fits_an_excerpt():
    half = "word " * 100_000
    short = excerpt(diff_lines(f"{half}never {half}", f"{half}always {half}"))
    marked = [run.text for line in short.lines for run in line.runs if run.mark != "same"]
    assert (marked, short.has_more) == (["never", "always"], False)


def test_characters_that_would_not_show_are_spelled_out():
    assert visible("a\u200b\u202e\U000e0041\tb\n") == "a⟨U+200B⟩⟨U+202E⟩⟨U+E0041⟩\tb\n"


def number(low, high):
    return {"type": "integer", "minimum": low, "maximum": high}


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (number(1, 50), number(1, 5_000), "Wider"),
        (number(1, 50), number(-5, 20), "Wider"),
        (number(1, 50), number(1, 20), "Narrower"),
        (number(1, 50), {"type": "integer", "minimum": 1}, "Wider"),
        ({"type": "integer"}, number(1, 50), "Narrower"),
        (number(1, 50), number(1, 50) | {"type": ["integer", "null"]}, "Wider"),
        ({"type": "string", "maxLength": 900}, {"type": "string", "maxLength": 1_000}, "Wider"),
        ({"type": "string", "maxLength": 900}, {"type": "string", "maxLength": 1}, "Narrower"),
        ({"enum": ["a"]}, {"enum": ["a", "b"]}, "May be wider"),
        ({"enum": [1, 50]}, number(1, 40), "May be wider"),
        (number(1, 50), {"type": "string", "maxLength": 9}, "May be wider"),
    ],
)
def test_a_bound_is_called_narrower_only_if_it_surely_is(before, after, verdict):
    old, new = (read_lists([("", building.tools_file(amount, ["issue_refund"]))], ()) for amount in (before, after))
    assert [bound.verdict for bound in DefinitionChange(old.tools[0], new.tools[0]).bounds] == [verdict]
