"""Mend the checklist files that version 1 stored corrupt.

It wrote a file's name and version over the uploaded ones. Where one was a block scalar (`name: >-`), the line break
after it was lost. Nothing could be assessed with such a file, so no revision names one.
"""

import hashlib
import logging
import re
from itertools import product
from typing import Any

import yaml
from django.db import migrations

logger = logging.getLogger(__name__)

WRITTEN_VALUES = (r"""name["']?\s*:\s*"(?:[^"\\]|\\.)*\"""", r"""version["']?\s*:\s*\d+""")


def is_readable(text: str) -> bool:
    try:
        fields = yaml.safe_load(text)
    except yaml.YAMLError:
        return False
    return isinstance(fields, dict) and isinstance(fields.get("version"), int)


def mended(text: str) -> str | None:
    """The file with a line break put back after its name, its version or both. None if that is not enough."""
    candidates = ([None, *(match.end() for match in re.finditer(value, text))] for value in WRITTEN_VALUES)
    for ends in product(*candidates):
        attempt = text
        for end in sorted(filter(None, ends), reverse=True):
            attempt = f"{attempt[:end]}\n{attempt[end:]}"
        if is_readable(attempt):
            return attempt
    return None


def mend_checklists(apps: Any, schema_editor: Any) -> None:
    """The corrupt text stays under its hash, which the ledger names."""
    versions = apps.get_model("assessments", "ChecklistVersion").objects
    for adoption in apps.get_model("assessments", "Adoption").objects.select_related("version", "team"):
        text = mended(adoption.version.text)
        if text is None:  # a name or version under a merge key (`<<`) overwrote the whole file
            logger.warning("The last checklist of %s was lost when it was stored. Upload it again.", adoption.team.name)
            adoption.delete()
        elif text != adoption.version.text:
            adoption.version, _ = versions.get_or_create(sha256=hashlib.sha256(text.encode()).hexdigest(), text=text)
            adoption.save(update_fields=["version"])


class Migration(migrations.Migration):
    dependencies = [("assessments", "0008_known_tools")]

    operations = [migrations.RunPython(mend_checklists, migrations.RunPython.noop)]
