"""The sentences of a pricing page that bear on one model, and the footnotes that its rows point to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

SENTENCE_END = re.compile(r"(?<=[.!?。]) ")
WORD = re.compile(r"\d+|[^\W\d_]+")
_SYMBOL = r"\*{1,4}|[†‡§¶]{1,3}|[⁰¹²³⁴-⁹]{1,2}"
_LABEL = r"\[\^([\w-]{1,40})\]|\^?[\[(](\d{1,2})[\])]"
# A superscript arrives as `^1`, and may hold several marks: `^1,2`.
MARK = re.compile(rf"{_LABEL}|\^((?:\d{{1,2}}|[a-z]\b)(?:, ?(?:\d{{1,2}}|[a-z])\b){{0,9}})|({_SYMBOL})")
NOTE_START = re.compile(rf"{_LABEL}|\^(\d{{1,2}}|[a-z]\b)|\^?({_SYMBOL})")
DATE_STAMP = re.compile(
    r"(?:page )?(?:last )?(?:updated|modified|reviewed)(?: on)?:? "
    r"(?:\[time\]|(?:\d{1,4}(?:st|nd|rd|th)?|[ ,./:-]|utc"
    r"|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6})++)",
    re.IGNORECASE,
)
# A sentence with both of these scales a price, moves it or adds to every call.
EFFECT = re.compile(
    r"\d ?(?:%|percent\b|[x×](?!\w)|times\b)|\b(?:doubl|tripl|twice|half|halve|will (?:rise|increase|go up)"
    r"|(?:each|every|all) (?:request|call)s?\b(?=.{0,200}\d))",
    re.IGNORECASE,
)
CHARGE = re.compile(
    r"\b(?:pric(?:e[ds]?|ing)|rates?(?! limit)|costs?|billed|(?:sur)?charge[ds]?|fees?)\b", re.IGNORECASE
)
MONTH = re.compile(
    r"\b(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
DATED_PRICE = re.compile(
    rf"(?i:{CHARGE.pattern}).{{0,60}}\b(?<!updated )(?:on|from|until|through|starting|after) (?:\d\d? )?{MONTH.pattern}"
)
BORROWS = re.compile(
    r"\b(?:(?:billed|priced|charged) (?:as|like|at the)|same (?:\w+ ){0,2}as|as for|match(?:es)?) ([^,;|]{1,60})",
    re.IGNORECASE,
)


class Peers:
    """The other models in this one's tables, known by the first two words of their names."""

    def __init__(self, labels: Iterable[str], name: re.Pattern[str]) -> None:
        names = [WORD.findall(label.lower()) for label in labels]
        self._starts = {tuple(words[:2]) for words in names}
        # Prose leaves out the maker: "Large 3" for "Example Large 3".
        self._short = {tuple(words[1:3]) for words in names if words[2:] and len(words[1]) > 2 and words[2].isdigit()}
        self.name = name

    def named_in(self, text: str) -> bool:
        """Whether the text names one of them, and not this model."""
        words = WORD.findall(text.lower())
        pairs = list(pairwise(words))
        is_named = not (self._starts.isdisjoint([*pairs, *zip(words)]) and self._short.isdisjoint(pairs))
        return is_named and not self.name.search(text)

    def family_named_in(self, text: str) -> bool:
        """Whether the text has the first word of one of their names."""
        return not {start[0] for start in self._starts if start}.isdisjoint(WORD.findall(text.lower()))

    def any_named_in(self, text: str) -> bool:
        """Whether the text names this model, one of them, or a generation of theirs such as "Example 3"."""
        families = {start[0] for start in self._starts if start}
        names_a_generation = any(a in families and b.isdigit() for a, b in pairwise(WORD.findall(text.lower())))
        return names_a_generation or self.named_in(text) or bool(self.name.search(text))


def sentences(paragraph: str) -> list[str]:
    return [] if DATE_STAMP.fullmatch(paragraph) else SENTENCE_END.split(paragraph.replace("\n", " "))


def sentences_about(paragraphs: list[str], peers: Peers, *, titled: bool) -> Iterator[str]:
    """From each mention of the model to the end of its paragraph, or of the list that it leads into with a colon.

    A mention of another model ends that early. Under the model's own heading, every other sentence counts.
    """
    leads_in = False
    for paragraph in paragraphs:
        follows = leads_in = leads_in and not NOTE_START.match(paragraph)
        for sentence in sentences(paragraph):
            if peers.name.search(sentence):
                follows, leads_in = True, sentence.endswith(":")
            elif (follows or titled) and peers.named_in(BORROWS.sub("", sentence)):
                follows = leads_in = False
                continue
            if follows or titled:
                yield sentence


def billed_as(lines: list[str], labels: list[str], model: str) -> list[str]:
    """The labels of the models whose rates these lines borrow, as in "Large 2 is billed as Large 3"."""
    after = {word for line in lines for rest in BORROWS.findall(line) for word in WORD.findall(rest.lower())}
    own = set(WORD.findall(model.lower()))
    return [label for label in labels if (marks := set(WORD.findall(label.lower())) - own) and marks <= after]


def marks_in(text: str) -> Iterator[str]:
    return (mark for match in MARK.finditer(text) for mark in _marks(match))


def footnotes(pointers: Iterable[tuple[int, str]], paragraphs: list[list[str]], peers: Peers) -> Iterator[str]:
    """The footnotes that `pointers`, each a section's number and a mark, refer to. `paragraphs` has each section's.

    A mark refers to a note in its own section, or else to any on the page. If no note has the mark, as in a list that
    the browser numbers, any prose could be the note, so all of it counts unless it names another model.
    """
    notes: dict[tuple[int | None, str], list[str]] = defaultdict(list)
    unmarked = []
    for number, section in enumerate(paragraphs):
        for paragraph in section:
            if start := NOTE_START.match(paragraph):
                for place in (number, None):
                    notes[place, _marks(start)[0]].append(paragraph)
            else:
                unmarked.append(paragraph)
    wanted = dict.fromkeys((number if (number, mark) in notes else None, mark) for number, mark in pointers)
    for key in wanted:
        yield from (note.replace("\n", " ") for note in notes.get(key, ()))
    if wanted.keys() - notes.keys():
        yield from (
            sentence for paragraph in unmarked for sentence in sentences(paragraph) if not peers.named_in(sentence)
        )


def _marks(match: re.Match[str]) -> list[str]:
    return unicodedata.normalize("NFKC", next(filter(None, match.groups()))).replace(" ", "").split(",")
