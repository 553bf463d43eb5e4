"""Text without the differences that no reader would call a change."""

import re
import unicodedata

# Scripts written without spaces. Each character counts as a word, and spaces between them mean nothing.
UNSPACED = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff65"
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")

_PLAIN = {
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufffe\x00\x02", ""),
    **dict.fromkeys("‘’‚‛", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    # Not NFKC throughout, which would turn 10² into 102.
    **{character: unicodedata.normalize("NFKC", character) for character in "ﬀﬁﬂﬃﬄ…"},
}
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")

_AGO = (
    r"(?:(?:about|over|almost|less than|more than) )?(?:\d{1,4}|an?|one|a few) "
    r"(?:second|minute|hour|day|week|month|year)s? ago"
)
_RECENTLY = r"just now|today|yesterday|(?:this|last) (?:week|month|year)"
# Only as a time stamp: "logs from 30 days ago are deleted" is something that the document says.
_STAMP = re.compile(
    rf"^{_AGO}$|\b(updated|modified|edited|published|posted)(:? )(?:{_AGO}|{_RECENTLY})\b", re.IGNORECASE
)
_COPYRIGHT = re.compile(r"(©|\bcopyright(?: \(c\))?) ?(?:19|20)\d\d(?: ?- ?20\d\d)?\b", re.IGNORECASE)


def words(text: str) -> list[str]:
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", text).split()


def tidy(text: str) -> str:
    """Plain quotes, dashes and spaces, no empty lines, and relative time stamps and copyright years masked."""
    plain = _TYPOGRAPHIC.sub(lambda match: _PLAIN[match[0]], unicodedata.normalize("NFC", text))
    lines = (" ".join(line.split()) for line in plain.splitlines())
    return "\n".join(_COPYRIGHT.sub(r"\1 [year]", _STAMP.sub(r"\1\2[time]", line)) for line in lines if line)
