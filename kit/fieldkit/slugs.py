"""A system's slug, which the server and `readygate init` must make alike."""

from unicodedata import normalize

import regex

# Many scripts write their vowels as marks. One that sits on no letter, or on an ASCII one, is no part of a word.
KEPT = regex.compile(r"[\p{L}--\p{ASCII}][\p{M}--\p{Variation_Selector}]*|[\p{L}\p{N}\s_-]", regex.V1)


def slugify(name: str) -> str:
    """Lower-case words in any script, joined by hyphens. A slug's slug is itself."""
    kept = "".join(KEPT.findall(normalize("NFKC", normalize("NFKC", name).lower())))
    return regex.sub(r"[\s-]+", "-", normalize("NFKC", kept)).strip("-_")
