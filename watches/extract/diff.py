"""Word-level differences between two texts, each with some words around it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from rapidfuzz.distance import Levenshtein

from watches.extract.words import UNSPACED

CONTEXT_WORDS = 14  # words on each side
MAX_WORK = 2 * 10**9  # length times edits; past this, aligning takes seconds, so a stretch is shown as replaced whole
WORD = re.compile(rf"(?:[{UNSPACED}]|[^\s{UNSPACED}]+)\s*")

Mark = Literal["same", "removed", "added"]


@dataclass(frozen=True)
class TextRun:
    mark: Mark
    text: str


Passage = list[TextRun]


def passages(before: str, after: str) -> list[Passage]:
    """The places where the words differ, in order. Changes that are close together share a passage."""
    finished: list[Passage] = []
    passage: Passage = []
    for same, group in groupby(_word_blocks(before, after), key=lambda block: block[0]):
        blocks = list(group)
        new = [word for block in blocks for word in block[2]]
        if not same:
            old = [word for block in blocks for word in block[1]]
            removed, added = "".join(old), "".join(new)
            if added and removed.endswith("\n"):  # keep a replacement beside what it replaces
                removed = f"{removed.rstrip()} "
            passage += [run for run in (TextRun("removed", removed), TextRun("added", added)) if run.text]
        elif not passage:
            ellipsis = "… " if len(new) > CONTEXT_WORDS else ""
            passage = [TextRun("same", ellipsis + "".join(new[-CONTEXT_WORDS:]))]
        elif len(new) <= 2 * CONTEXT_WORDS:
            passage.append(TextRun("same", "".join(new)))
        else:
            finished.append([*passage, TextRun("same", "".join(new[:CONTEXT_WORDS]).rstrip() + " …")])
            passage = [TextRun("same", "… " + "".join(new[-CONTEXT_WORDS:]))]
    return [*finished, passage] if any(run.mark != "same" for run in passage) else finished


def _word_blocks(before: str, after: str) -> Iterator[tuple[bool, list[str], list[str]]]:
    # Lines first, which leaves few words to align in a long document.
    for same, old_lines, new_lines in align(
        f"{before}\n".splitlines(keepends=True), f"{after}\n".splitlines(keepends=True), str.strip
    ):
        new = WORD.findall("".join(new_lines))
        yield from [(True, new, new)] if same else align(WORD.findall("".join(old_lines)), new, str.strip)


def align(
    old: list[str], new: list[str], key: Callable[[str], str] = str
) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Alternating stretches that are the same and that differ. Items are compared by `key`."""
    pair = list(map(key, old)), list(map(key, new))
    max_edits = MAX_WORK // (len(old) + len(new) + 1)
    edits = Levenshtein.distance(*pair, score_cutoff=max_edits)
    if edits > max_edits:
        yield False, old, new
        return
    steps = Levenshtein.opcodes(*pair, score_hint=edits)
    for same, group in groupby(steps, key=lambda step: step.tag == "equal"):
        stretch = list(group)
        first, last = stretch[0], stretch[-1]
        yield same, old[first.src_start : last.src_end], new[first.dest_start : last.dest_end]
