"""How documents spell a model's name."""

import re
from collections.abc import Iterable

ID = re.compile(r"[\w.:@/]++(?:-[\w.:@/]++)++")
DATE_SUFFIX = re.compile(r"[-@](?:20\d{6}|20\d\d-\d\d-\d\d)$")
# After a name, these make it another model's: "Large 2 mini" is not "Large 2".
SIBLINGS = r"mini|nano|micro|lite|flash|turbo|pro|plus|ultra|codex"
# The versions before this one in "Large 3 / 2.5 / 2".
OTHER_VERSIONS = r"(?:\d[\d.]{0,5} ?(?:/|,? and|,? or|,|&) ?){0,8}"
MAX_FAMILY_WORDS = 200


def undated(model: str) -> str:
    return DATE_SUFFIX.sub("", model)


def name_pattern(model: str, *, short: bool = False) -> re.Pattern[str]:
    """A pattern for the whole name as an id or in words: `example-large-2-5` finds "Example Large 2.5", not "2.5.1".

    The version may stand on either side of the family's name: "Example 2.5 Large". With `short` it also finds
    "Large 2.5".
    """
    parts = re.findall(r"\d+|[^\W\d_]+|\+", model.rpartition("/")[2]) or [model]
    spellings = [parts]
    shape = "".join("9" if part.isdigit() else "a" if len(part) > 2 else "-" for part in parts)
    if re.fullmatch("a?9+a", shape):
        start = shape.index("9")
        spellings.append([*parts[:start], parts[-1], *parts[start:-1]])
    elif re.fullmatch("aa9+", shape):
        spellings.append([parts[0], *parts[2:], parts[1]])
    if short:
        spellings += [
            spelling[1:]
            for spelling in spellings
            if len(spelling) > 2
            and all(map(str.isalpha, spelling[:2]))
            and spelling[2].isdigit()
            and (spelling is parts or not re.fullmatch(SIBLINGS, spelling[1], re.IGNORECASE))
        ]
    pattern = "|".join(map(_spelled, spellings))
    return re.compile(rf"(?<![a-z0-9-])(?:{pattern})(?![a-z0-9+]|[._-][a-z0-9]| (?:{SIBLINGS})\b)", re.IGNORECASE)


def relative_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """A pattern for any name that is built like one of these: from "Example Large 2", also "Large 3.1 mini"."""
    heads = (re.findall(r"[^\W\d_]+", name.rpartition("/")[2].partition("(")[0].lower()) for name in names)
    known = [words for words in heads if 0 < len(words) <= 4]
    first = _any_of(word for words in known for index, word in enumerate(words[:2]) if not index or len(word) > 2)
    later = rf"(?:{_any_of(word for words in known for word in words[1:] if len(word) > 2)}|{SIBLINGS}|preview)"
    version = r"[ -]?\d{1,3}(?:\.\d{1,2}){0,2}[a-z]?(?![\d%]|\.\d)(?:-[a-z0-9]+(?:\.\d+)?){0,6}"
    family = r"(?:-[a-z]+| (?-i:[A-Z][a-z]+))"
    return re.compile(
        rf"(?<![\w-]){first}(?:{family}{{0,2}}{version}(?: {later}\b){{0,2}}|(?:[ -]{later}\b){{2,3}})(?!\w)",
        re.IGNORECASE,
    )


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(list(dict.fromkeys(words))[:MAX_FAMILY_WORDS]) or '(?!)'})"


def _spelled(parts: list[str]) -> str:
    pattern = ""
    for index, part in enumerate(parts):
        gap = "[ ._:-]?" if index else ""
        if index and part.isdigit():
            gap = "[ ._-]" if parts[index - 1].isdigit() else f"[ ._@-]?{OTHER_VERSIONS}"
        if index and part.isdigit() and parts[index + 1 : index + 2] in (["b"], ["B"]):
            gap = rf"(?:{gap}| \()"  # a size: "Large 2 (8B)"
        word = re.escape(part)
        # "Large 2 (0731)", but not the footnote in "Large 2 (1)".
        may_be_bracketed = 0 < index == len(parts) - 1 and len(part) > (2 if part.isdigit() else 1)
        pattern += rf"(?:{gap}{word}| \({word}\))" if may_be_bracketed else gap + word
    return pattern
