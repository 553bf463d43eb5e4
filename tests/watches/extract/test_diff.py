from hypothesis import given
from hypothesis import strategies as st

from watches.extract.diff import passages
from watches.extract.words import words


def marked(found):
    return [(run.mark, run.text.strip()) for passage in found for run in passage if run.mark != "same"]


def test_distant_changes_are_separate_passages_with_context():
    before = " ".join(f"w{n}" for n in range(200))
    first, second = found = passages(before, before.replace("w50 ", "new ").replace("w150 ", ""))
    assert marked(found) == [("removed", "w50"), ("added", "new"), ("removed", "w150")]
    assert first[0].text.startswith("… w36 ")
    assert second[-1].text.endswith("w164 …")


def test_one_word_stands_out_in_a_long_reflowed_text():
    old = [f"w{n}" for n in range(60_000)]
    new = [*old[:30_000], "new", *old[30_000:]]
    assert marked(passages("\n".join(old), " ".join(new))) == [("added", "new")]


TEXT = st.text("ab 模\n", max_size=30)


@given(TEXT, TEXT)
def test_a_change_never_has_an_empty_diff(before, after):
    assert passages(before, before) == []
    assert marked(passages(before, after)) or words(before) == words(after)
