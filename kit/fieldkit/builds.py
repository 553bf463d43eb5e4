"""A build's fingerprint: of the tool definitions and prompts that ship beside a model.

Fingerprints are stored and sealed, so these functions must never change. It uses the standard library alone.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

MAX_TOOLS = 2_000
MAX_PROMPTS = 1_000
MAX_PROMPT_PATH = 500  # characters
MAX_PROMPT_BYTES = 2 * 2**20
MAX_ALL_PROMPT_BYTES = 20 * 2**20  # of one build


def plain_text(text: str) -> str:
    """A prompt as it is stored and compared: line endings do not count."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def prompt_hash(text: str) -> str:
    return _sha256(plain_text(text))


def prompts_hash(prompts: Mapping[str, str]) -> str:
    """Of each prompt's path and `prompt_hash`. Empty if there are none."""
    return _sha256(json.dumps(sorted(prompts.items()))) if prompts else ""


def tools_hash(fingerprints: Iterable[str]) -> str:
    """The same for the same tools, in any order."""
    return _sha256(" ".join(sorted(fingerprints)))


def build_hash(tool_fingerprints: Iterable[str], prompts_sha256: str) -> str:
    """`prompts_sha256` is a `prompts_hash`. A build with no prompts is known by its tools alone."""
    tools = tools_hash(tool_fingerprints)
    return _sha256(f"{tools} {prompts_sha256}") if prompts_sha256 else tools


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
