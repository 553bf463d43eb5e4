"""Code samples on a pricing page, which name whichever model is the example of the day."""

import re

from watches.extract.prose import CHARGE, SENTENCE_END
from watches.extract.rates import MONEY

_ID = r"""["'][\w@./:-]{1,200}["']"""
_MODEL = "model(?:_?id|_?name)?"
_CALL = r"(?:(?:const |let |var )?\w+ = )?(?:await )?(?:[\w.]+\()?"
SETS_MODEL = re.compile(rf"""\b{_MODEL}["']? ?[:=] ?["'{{(]""", re.IGNORECASE)
# A whole line that only picks a model: `model="ID",`, `client.create(model="ID")`, or a branch of `a ? "ID" : "ID"`.
# Not an ID alone, which may be one of a list of models that are billed alike.
PICKS_MODEL = re.compile(rf"""(?:{_CALL}["']?(?:{_MODEL}|id)["']? ?[:=]|[?:]) ?{_ID}[,;)]*""", re.IGNORECASE)
BILLING = re.compile(
    r"free|paid|premium|discount|credit|billing|tier|usd|per.(?:token|million)|pric|cost|deprecat|retir"
    r"""|(?:input|output|prompt|completion)["']? ?[:=] ?["']?[\d.]""",
    re.IGNORECASE,
)


def without_calls(sentences: list[str], section: list[str]) -> list[str]:
    """`sentences` without the lines of code that pick a model, unless their section says anything of prices."""
    if not any(map(SETS_MODEL.search, section)):
        return sentences
    text = "\n".join(section)
    if any(sign.search(text) for sign in (MONEY, CHARGE, BILLING)):
        return sentences
    lines = map(str.strip, section)
    code = {piece for line in lines if PICKS_MODEL.fullmatch(line) for piece in SENTENCE_END.split(line)}
    return [sentence for sentence in sentences if sentence.strip() not in code]
