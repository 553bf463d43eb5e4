"""How documents spell a model's name."""

import re

DATE_SUFFIX = re.compile(r"[-@](?:20\d{6}|20\d\d-\d\d-\d\d)$")
# After a name, these make it another model's: "Large 2 mini" is not "Large 2".
SIBLINGS = r"mini|nano|micro|lite|flash|turbo|pro|plus|ultra|codex"
# The versions before this one in "Large 3 / 2.5 / 2".
OTHER_VERSIONS = r"(?:\d[\d.]{0,5} ?(?:/|,? and|,? or|,|&) ?){0,8}"


def undated(model: str) -> str:
    return DATE_SUFFIX.sub("", model)


def name_pattern(model: str, *, short: bool = False) -> re.Pattern[str]:
    """A pattern for the whole name as an id or in words: `example-large-2-5` finds "Example Large 2.5", not "2.5.1".

    With `short` it also finds "Large 2.5".
    """
    parts = re.findall(r"\d+|[^\W\d_]+|\+", model.rpartition("/")[2]) or [model]
    pattern = ""
    for index, part in enumerate(parts):
        if index and part.isdigit():
            pattern += "[ ._-]" if parts[index - 1].isdigit() else f"[ ._@-]?{OTHER_VERSIONS}"
        elif index:
            pattern += "[ ._:-]?"
        pattern += re.escape(part)
    if short and len(parts) > 2 and parts[0].isalpha() and parts[1].isalpha() and parts[2].isdigit():
        pattern = f"(?:{parts[0]}[ ._-]?)?{pattern.removeprefix(f'{parts[0]}[ ._:-]?')}"
    return re.compile(rf"(?<![a-z0-9-]){pattern}(?![a-z0-9+]|[._-][a-z0-9]| (?:{SIBLINGS})\b)", re.IGNORECASE)
