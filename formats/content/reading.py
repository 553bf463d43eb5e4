"""What extraction is asked for, and what it gives."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from formats.content.facts import SourceFacts
from formats.content.words import words


class Form(StrEnum):
    """What a document turned out to be, in words that fit a sentence."""

    PAGE = "a web page"
    TEXT = "plain text"
    PDF = "a PDF"
    JSON = "a JSON document"
    PRICES = "a price feed"
    MODELS = "a model listing"
    BYTES = "a file with no text"


@dataclass(frozen=True)
class Scope:
    """The part of a document that is watched."""

    kind: str = "other"
    model: str = ""
    selector: str = ""  # CSS, for web pages


@dataclass(frozen=True)
class Content:
    """What a document says, taken at face value. `doubt` is why it should not be, if there is a reason."""

    form: Form
    text: str
    facts: SourceFacts = field(default_factory=SourceFacts)
    doubt: str = ""

    @cached_property
    def sha256(self) -> str:
        """The content hash. It covers the words and their order, not where lines break."""
        return hashlib.sha256(" ".join(words(self.text)).encode()).hexdigest()


class Unreadable(Exception):
    """Neither changed nor unchanged. The message names the cause."""
