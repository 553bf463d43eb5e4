"""The facts extracted from a version of a source, which the rule uses along with its hash."""

from decimal import Decimal

from fieldkit.documents import Document


class SourceFacts(Document):
    # Snapshot sources. `listed` is None when the document is not a list of models.
    listed: bool | None = None
    resolves_to: str | None = None  # the exact snapshot behind the model id, where the source gives one
    # Pricing sources: US dollars per million tokens, under "input" and "output" where those are known.
    prices: dict[str, Decimal] = {}
