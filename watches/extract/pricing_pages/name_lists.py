"""Lists of models in a pricing page's text, cut down to the one that is watched."""

import re
from collections.abc import Collection
from itertools import islice

from watches.extract.names import relative_pattern
from watches.extract.prose import MONTH

AND = r"(?:,? (?:and|or|&) |, | ?/ ?)"
SLASHED = r" / \d{1,2}(?:\.\d)?(?= [/|])"  # in a cell: "Large 2.5 / 2"
REMARK = r"(?: \([a-z ,]{1,60}\))?"  # "(deprecated)"
ALL = r"(?: (?:both|all|each)\b)?"
LIST_END = re.compile(r"$|[.,:)]| \|| (?:and|or) ")
IN_ORDER = re.compile(
    r"respectively|[$€£][\d.]+(?:,|,? and) [$€£]"
)  # the order of the names says whose amount is whose
MAX_NAMES = 40
MAX_LABELS = 500
NAME = re.compile(r"\w[\w .:-]{1,60}")
# The word after a list agrees with it in number. Any other word that changes with the list counts as a change.
SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does", "models": "model"}
SINGULAR |= {verb: f"{verb[:-1]}ies" for verb in ("apply", "carry", "qualify")}
SINGULAR |= {
    verb: f"{verb}s"
    for verb in (
        *("accept", "add", "allow", "bill", "charge", "come", "continue", "cost", "follow", "get", "include", "incur"),
        *("keep", "offer", "provide", "receive", "remain", "require", "retain", "run", "share", "support", "use"),
    )
}
# A model that no table has: "Rival Nova 3" or `rival-nova-3`, but not a date, a tier, or "Zone 3 customers".
NO_MODEL = rf"{MONTH.pattern}|tier|class|level|zone|region|plan|band|group"
ANY_NAME = (
    rf"(?<![\w-])(?!(?:{NO_MODEL})\b)(?-i:[A-Z][A-Za-z]+(?:[ -][A-Z][a-z]+){{0,2}}[ -]?[A-Z]?\d{{1,2}}(?:\.\d)?"
    r"(?: [A-Z][a-z]+){0,2}|[a-z]{3,}(?:-[a-z]+){0,3}-?\d[\d.]{0,3}[a-z]?(?:-[a-z0-9]+){0,4})"
    rf"(?=$|[,:)]|\.(?!\d)| (?:and|or|&|both|all|each|{'|'.join(SINGULAR)})\b)"
)


class NameLists:
    """Turns "Large 2 and Large 3 cost more" into "Large 2 costs more".

    Another model that is named outside such a list stays, as in "Large 2 is billed as Large 3".
    """

    def __init__(self, model: str, name: re.Pattern[str], peer_labels: Collection[str]) -> None:
        prefix, _, self._model = model.rpartition("/")
        self._name = name
        own = rf"(?:{re.escape(prefix)}/)?{name.pattern}" if prefix else name.pattern  # any other prefix stays
        prefixed = rf"(?<![\w/.])@?(?:[a-z][\w-]{{1,30}}+/){{1,2}}(?!{name.pattern})[a-z](?:[.-]?\w){{1,60}}+(?!/)"
        relative = relative_pattern([model, *peer_labels]).pattern
        # "Large 2.5 and 3.1": a number alone is a name only if it is some model's version.
        versions = sorted({number for label in peer_labels for number in re.findall(r"(?<= )\d+\.\d+\b", label)})
        version = rf"(?:{'|'.join(map(re.escape, versions[:MAX_LABELS])) or '(?!)'})(?![\w%×]|\.\d| times)"
        bare = {label.partition(" (")[0] for label in islice(peer_labels, MAX_LABELS)}
        listed = "|".join(map(re.escape, sorted(filter(NAME.fullmatch, bare), key=lambda label: (-len(label), label))))
        maker = re.escape(self._model.partition("-")[0])
        unnumbered = rf"\b{maker}(?-i:(?: [A-Z][a-z]+){{1,3}})(?=,| (?:and|or|&) )"  # "Example Nova Preview"
        others = [relative + REMARK, rf"\b(?:{listed or '(?!)'})\b(?!-){REMARK}", ANY_NAME, unnumbered]
        first = f"(?:{'|'.join([own, *([prefixed] if prefix else []), *others])})"
        self._list = re.compile(
            rf"(?:\bboth )?(?P<names>{first}(?:{AND}(?:{first}|{version})|{SLASHED}){{0,{MAX_NAMES}}})"
            rf"{ALL}(?:(?P<gap> (?:also |now |still )?)(?P<verb>{'|'.join(SINGULAR)})\b(?:(?<=are){ALL})?)?",
            re.IGNORECASE,
        )

    def shorten(self, line: str) -> str:
        if IN_ORDER.search(line) or not self._name.search(line):
            return line
        return self._list.sub(self._own_part, self._name.sub(lambda _: self._model, line))

    def _own_part(self, match: re.Match[str]) -> str:
        if not self._name.search(match["names"]):
            return match[0]
        is_pair = match["names"].count(",") == 1 and not re.search(r" (?:and|or|&) ", match["names"])
        if is_pair and not LIST_END.match(match.string, match.end("names")):
            return match[0]  # no list: "For Large 2, Large 3 is the fallback"
        return self._model + (
            match["gap"] + SINGULAR.get(match["verb"].lower(), match["verb"]) if match["verb"] else ""
        )
