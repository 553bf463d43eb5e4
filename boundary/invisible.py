"""Showing the characters that hide or reorder text, each as its code point: ⟨U+202E⟩."""

import re

import regex

# Where such a character is part of ordinary spelling, it stays. Each pattern allows one, so that no run can hide text.
SPELLING = r"""
    (?<=\p{Script=Arabic}\p{M}*) [\u200c\u200d] (?=\p{Script=Arabic})  # Persian and Urdu
    | (?<=\p{ccc=Virama}) [\u200c\u200d] | [\u200c\u200d] (?=\p{ccc=Virama})  # Hindi and other Indic scripts
    | (?<=\p{Extended_Pictographic} [\ufe0f\p{Emoji_Modifier}]?) \u200d (?=\p{Extended_Pictographic})
    | (?<=\p{Extended_Pictographic}) [\ufe0e\ufe0f] | \ufe0f (?=\u20e3)  # an emoji's style, and keycaps
    | (?<=\U0001f3f4) \U000e0067\U000e0062 [\U000e0061-\U000e007a]{3} \U000e007f  # the flags of Britain's nations
"""
UNSEEN = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Zl}\p{Zp}\u2800\ufff9-\ufffb]--[\t\n\r]]"
LOOK_ALIKE = r"[[\p{Zs}\p{Co}\p{Cn}\r]--[\x20]]"  # these take up room, but look like a space or like each other

_UNSEEN = regex.compile(UNSEEN, regex.V1)
_IN_PROSE = regex.compile(f"(?={UNSEEN}) (?: {SPELLING} | (?P<shown>.) )", regex.V1 | regex.X | regex.S)
_IN_DIFFS = regex.compile(f"(?=[{UNSEEN}{LOOK_ALIKE}]) (?: {SPELLING} | (?P<shown>.) )", regex.V1 | regex.X | regex.S)
_BEYOND_ASCII = re.compile(r"[^\t\n\r -~]+")
# Autoescaping leaves "<" and ">" only around tags.
_MARKUP = re.compile(r"(<textarea\b.*?</textarea>|<[^>]*>)", re.DOTALL)


def in_page(html: str) -> str:
    """Change the text of a rendered template. What a form would send back, in attributes and text areas, stays."""
    if not _UNSEEN.search("".join(_BEYOND_ASCII.findall(html))):  # nearly every page
        return html
    pieces = _MARKUP.split(html)
    pieces[::2] = [_IN_PROSE.sub(_code_point, text) for text in pieces[::2]]
    return "".join(pieces)


def visible(text: str) -> str:
    """For text that a model reads, where a carriage return or an unusual space is a difference too."""
    return _IN_DIFFS.sub(_code_point, text)


def _code_point(match: regex.Match[str]) -> str:
    return f"⟨U+{ord(match[0]):04X}⟩" if match["shown"] else match[0]
