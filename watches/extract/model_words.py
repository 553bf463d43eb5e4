"""What counts in a row's title and description, whose wording is otherwise noise."""

import re

from checklists.model_ids import is_floating
from watches.extract.aliases import DATED
from watches.extract.json_data import Record, leaves
from watches.extract.lifecycle import ENDING
from watches.extract.model_fields import TITLE, snake
from watches.extract.prose import MONTH, SENTENCE_END

DESCRIPTION = re.compile(r"(short_|long_)?description|summary")
NUMBER = re.compile(r"\d+")
RELEASE_DATE = re.compile(rf"(?:\b\d\d? )?{MONTH.pattern}\.? (?:\d\d?[a-z]{{0,2}},? |of )?20\d\d|20\d\d-\d\d-\d\d")
VERSION = re.compile(r"\d+(?:[.-]\d+)*")


def signs(model: str, record: Record, *, is_resolved: bool) -> dict[str, str]:
    """Sentences that tell of the model's end, and versions that may be the only sign of what an undated id serves."""
    texts = [(snake(key), text) for key, text in record.items() if isinstance(text, str)]
    titles = [text for key, text in texts if TITLE.fullmatch(key) or (key == "name" and " " in text)]
    descriptions = [str(text) for path, text in leaves(record) if DESCRIPTION.fullmatch(snake(path.rpartition(".")[2]))]
    sentences = {one for text in titles + descriptions for one in SENTENCE_END.split(" ".join(text.split()))}
    found = {"notice": " ".join(sorted(filter(ENDING.search, sentences)))}
    if not (is_resolved or DATED.search(model)):
        own = set(NUMBER.findall(model))
        # An alias's title already counts whole.
        name, said = ("description", descriptions) if is_floating(model) else ("title", titles)
        versions = VERSION.findall(" ".join(said))
        found["release"] = " ".join(sorted(set(RELEASE_DATE.findall(" ".join(descriptions)))))
        found[name] = " ".join(sorted({one for one in versions if not own.issuperset(NUMBER.findall(one))}))
    return {name: text for name, text in found.items() if text}
