"""Line diffs of prompts and tool definitions. Every character counts, since the model reads every one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from watches.extract.diff import Mark, TextRun, align

CONTEXT_LINES = 2
MAX_EXCERPT_LINES = 40
MAX_EXCERPT_CHARACTERS = 8_000
MAX_PAIRED_LINES = 50  # in one changed stretch; later ones have no marks on their words
MAX_STRETCHES = 60  # in one line; with more, marks on words are no help
MAX_UNCHANGED_CHARACTERS = 1_000  # in a row, within one line
WORD = re.compile(r"\w+|\s+|.")


@dataclass(frozen=True)
class Line:
    mark: Mark
    number: int  # in the earlier text if it was removed, and otherwise in the later one
    runs: list[TextRun]  # within a changed line, the words that differ have the line's mark
    after_gap: bool = False  # unchanged lines before it are left out

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    @property
    def sign(self) -> str:
        return {"same": " ", "removed": "-", "added": "+"}[self.mark]


@dataclass(frozen=True)
class Excerpt:
    lines: list[Line]
    has_more: bool


def diff_lines(before: str | None, after: str | None, context: int = CONTEXT_LINES) -> Iterator[Line]:
    """The lines that differ, with `context` lines around them. None stands for a text that does not exist."""
    ending = "\n" if all(text is None or text.endswith("\n") for text in (before, after)) else ""
    old, new = ([] if text is None else text.removesuffix(ending).split("\n") for text in (before, after))
    old_at = new_at = 0
    for same, removed, added in align(old, new):
        if same:
            is_last = old_at + len(removed) == len(old) and new_at + len(added) == len(new)
            yield from _context(added, new_at, context if old_at or new_at else 0, 0 if is_last else context)
        else:
            pairs = [_mark_words(*pair) for pair in zip(removed[:MAX_PAIRED_LINES], added, strict=False)]
            yield from _changed("removed", removed, old_at, [pair[0] for pair in pairs])
            yield from _changed("added", added, new_at, [pair[1] for pair in pairs])
        old_at, new_at = old_at + len(removed), new_at + len(added)


def _context(lines: list[str], offset: int, first: int, last: int) -> Iterator[Line]:
    """The `first` and `last` few of some unchanged lines."""
    resumes = max(first, len(lines) - last)
    for index in [*range(min(first, len(lines))), *range(resumes, len(lines))]:
        runs = [TextRun("same", _shortened(lines[index]))]
        yield Line("same", offset + index + 1, runs, after_gap=index == resumes > first)


def _changed(mark: Mark, lines: list[str], offset: int, marked: list[list[TextRun]]) -> Iterator[Line]:
    for index, text in enumerate(lines):
        yield Line(mark, offset + index + 1, marked[index] if index < len(marked) else [TextRun("same", text)])


def _mark_words(before: str, after: str) -> tuple[list[TextRun], list[TextRun]]:
    stretches = list(islice(align(WORD.findall(before), WORD.findall(after)), MAX_STRETCHES + 1))
    shared = sum(len(word) for same, words, _ in stretches if same for word in words)
    if len(stretches) > MAX_STRETCHES or shared < min(len(before), len(after)) / 2:
        return [TextRun("same", before)], [TextRun("same", after)]
    return (
        [_run(same, "removed", words) for same, words, _ in stretches if words],
        [_run(same, "added", words) for same, _, words in stretches if words],
    )


def _run(same: bool, mark: Mark, words: list[str]) -> TextRun:
    return TextRun("same", _shortened("".join(words))) if same else TextRun(mark, "".join(words))


def _shortened(unchanged: str) -> str:
    end = MAX_UNCHANGED_CHARACTERS // 4
    if len(unchanged) <= MAX_UNCHANGED_CHARACTERS:
        return unchanged
    return f"{unchanged[:end]} ⟨{len(unchanged) - 2 * end:,} unchanged characters⟩ {unchanged[-end:]}"


def excerpt(lines: Iterator[Line], max_lines: int = MAX_EXCERPT_LINES) -> Excerpt:
    """The first lines, as many as suit a page that shows many diffs."""
    shown: list[Line] = []
    room = MAX_EXCERPT_CHARACTERS
    for line in lines:
        room -= len(line.text)
        if room < 0 or len(shown) == max_lines:
            return Excerpt(shown, has_more=True)
        shown.append(line)
    return Excerpt(shown, has_more=False)
