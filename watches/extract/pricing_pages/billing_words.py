"""Whether a sentence on a pricing page bears on a bill, judged by its words."""

import re

from watches.extract import opt_ins
from watches.extract.prose import CHARGE, DATED_PRICE, EFFECT, MONTH
from watches.extract.rates import CURRENCY, MONEY

_PRICE = r"\b(?:pric(?:es?|ing)|rates?(?! limit)|fees?|billing)\b"
_MOVE = (
    r"\b(?:rais(?:e|ing)|ris(?:e[sn]?|ing)\b|increas|reduc|lower|adjust|chang|be updated|adopt|takes? effect"
    r"|go(?:es|ing)? (?:up|down)"
    r"|new (?:pric|rates)|(?:billing|pricing) (?:starts|begins|ends))"
)
_WHEN = rf"\b(?:will|plan to|soon|effective|from|as of|20\d\d)\b|(?-i:{MONTH.pattern})"
NOTICE = [re.compile(sign, re.IGNORECASE) for sign in (_PRICE, _MOVE, _WHEN)]  # together, news of other prices
EXTRA = re.compile(r"\b(?:fees?|surcharges?|minimum\b.{0,40}\b(?:request|call))\b", re.IGNORECASE)
TAX = re.compile(r"\b(?:in|ex)clu\w+ (?:\w+ ){0,2}(?:tax(?:es)?|vat)\b", re.IGNORECASE)
# With both of these, the table's prices are not yet, or not for now, the ones that are paid.
WAIVER = re.compile(
    r"(?<!feel )(?<!-)\bfree\b|\b(?:waive|discount|promotional|introductory|(?:no|without) (?:cost|charge)"
    r"|(?:not|won't|aren't|isn't)(?: be| yet)? (?:invoiced|billed|charged))",
    re.IGNORECASE,
)
PERIOD = re.compile(
    r"\b(?:during|until|through|between|while|beta|preview|limited.time|currently|for now|temporar\w+|yet|20\d\d"
    r"|ends?|expires?)\b",
    re.IGNORECASE,
)
IN_CURRENCY = re.compile(rf"\bin (?:[\w.]+ ){{0,2}}(?:dollars|euros|pounds|yuan|yen|{CURRENCY.pattern})")

# What a model's use is counted in. A sentence needs one of these, and an amount or a verb of billing.
USE = re.compile(
    r"\b(?:tokens?|characters|cach\w+|context|reasoning|thinking|credits?|requests?|calls|searches|usage|models)\b",
    re.I,
)
IS_BILLED = re.compile(r"\b(?:billed|charged|rounded|no charge|(?:is|are) free|free of charge)\b", re.IGNORECASE)
RATE = re.compile(rf"{CHARGE.pattern}|{MONEY.pattern}|\b(?:free|discount\w*|multipliers?)\b", re.IGNORECASE)
FIGURE = re.compile(r"(?<![\w./-])\d|\b(?:thousand|million)\b", re.IGNORECASE)
QUOTED_TITLE = re.compile(r'"\w+(?: [A-Z][a-z]+){1,4}"')  # of a column, such as "5m Cache Writes"
NOT_FOR_USE = re.compile(
    r"(?:/ ?|\b(?:per|a) )(?:mo(?:nth)?|year|seat|user|person)\b|\b(?:subscription|top-up|new accounts|sign.?up)", re.I
)
# How a row of a table of models starts that is for each of them.
FEE_LABEL = re.compile(r"(?:(?:web|file) )?search|grounding|tools?\b|code exec|.*\b(?:fees?|all models)\b", re.I)
PERFORMANCE = re.compile(r"\b(?:faster|speed|throughput|latency|rate limits?|uptime|sla|accura\w+)\b", re.IGNORECASE)
EVERY_MODEL = re.compile(r"\b(?:all|every) (?:(?:\w+ )?models?|other requests)\b", re.IGNORECASE)
ADDITION = re.compile(r"\b(?:fees?|surcharges?|uplift|premium)\b", re.IGNORECASE)
MARKED_DEFAULT = re.compile(r"\((?:the )?default\)", re.IGNORECASE)

ENGLISH = re.compile(
    r"\b(?:the|an?|and|of|for|to|with|you|your|our|we|are|is|be|by|on|all|per|at|from|can|not|that|this|it|or|if|up)\b",
    re.IGNORECASE,
)
OTHER_LETTERS = re.compile(r"[^\W\d_a-zA-Z]")
MIN_WORDS = 6  # for a sentence with none of those to be taken for another language's


def is_foreign(sentence: str) -> bool:
    """Whether it is not English, so that no rule here can judge it."""
    english, length = len(ENGLISH.findall(sentence)), len(sentence.split())
    if OTHER_LETTERS.search(sentence):
        return english <= length // 10
    return not english and length >= MIN_WORDS and sentence[0].isupper() and sentence.endswith(".")


def alters_prices(sentence: str) -> bool:
    """Such as "Cache writes cost 1.25 times the input price"."""
    signs = (
        (CHARGE, EFFECT),
        (CHARGE, TAX),
        (CHARGE, IN_CURRENCY),
        (EXTRA, MONEY),
        (WAIVER, PERIOD),
        (EVERY_MODEL, EFFECT),
        (EVERY_MODEL, ADDITION),
    )
    has_signs = any(all(sign.search(sentence) for sign in together) for together in signs)
    return has_signs or _announces(sentence) or sets_default(sentence) or bool(MARKED_DEFAULT.search(sentence))


def _announces(sentence: str) -> bool:
    return all(sign.search(sentence) for sign in NOTICE) or bool(DATED_PRICE.search(sentence))


def sets_default(sentence: str) -> bool:
    """Such as "Requests use the regional endpoint by default", which makes an opt-in rate the standard one."""
    return "default" in sentence.lower() and any(opt_in.search(sentence) for opt_in in opt_ins.IN_LABEL.values())


def tells_of_billing(sentence: str) -> bool:
    """Such as "Reasoning tokens are billed as output", or "Long context rates start at 200K tokens"."""
    has_figure = FIGURE.search(QUOTED_TITLE.sub("", sentence))
    return bool(USE.search(sentence) and (IS_BILLED.search(sentence) or (RATE.search(sentence) and has_figure)))


def gives_a_rate(sentence: str) -> bool:
    """Any amount but that of a subscription or a gift, any share or multiple but that of a speed, or a currency."""
    if MONEY.search(sentence):
        return not NOT_FOR_USE.search(sentence) or bool(USE.search(sentence) and CHARGE.search(sentence))
    return bool((EFFECT.search(sentence) and not PERFORMANCE.search(sentence)) or CURRENCY.search(sentence))


def asks_of_billing(sentence: str) -> bool:
    """Such as "Do you charge for cache writes?"."""
    return sentence.endswith("?") and bool(USE.search(sentence) and (RATE.search(sentence) or "bill" in sentence))


def holds_anywhere(sentence: str, *, may_be_a_note: bool) -> bool:
    """Whether it counts even under the heading of another model or of an opt-in rate."""
    if sets_default(sentence) or ("default" in sentence and gives_a_rate(sentence)):
        return True
    if EVERY_MODEL.search(sentence) and (MONEY.search(sentence) or alters_prices(sentence)):
        return True
    return may_be_a_note and (_announces(sentence) or bool(FEE_LABEL.match(sentence) and MONEY.search(sentence)))


def gives_rates(table_text: str) -> bool:
    """Whether a table's words tell of rates for the use of a model, and not of plans or seats."""
    return bool(RATE.search(table_text) and (USE.search(table_text) or "discount" in table_text.lower()))
