"""Parsing JSON within limits, and saying where JSON or XML broke."""

import json
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ErrorString

from fieldkit.documents import BadFileError
from fieldkit.files import wrapping

MB = 1024 * 1024
MAX_JSON_BYTES = 256 * MB
MAX_VALUES = 20_000_000


class SeveralDocumentsError(BadFileError):
    """More follows the first JSON value, as in JSON Lines."""


def parse(data: bytes) -> Any:
    """The JSON in `data`, with bare `NaN` allowed. Raises `BadFileError`."""
    # Memory follows the number of values, not of bytes.
    if len(data) > MAX_VALUES and sum(map(data.count, b"[{,")) > MAX_VALUES:
        raise BadFileError(f"The JSON holds more than {MAX_VALUES:,} values, the most that is read.")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        error_class = SeveralDocumentsError if error.msg == "Extra data" else BadFileError
        raise error_class(f"The JSON breaks at line {error.lineno}, column {error.colno}: {cause(error)}.") from None
    except UnicodeDecodeError as error:
        raise BadFileError(f"The JSON is not UTF-8 at byte {error.start:,}. Save it as UTF-8.") from None
    except RecursionError:
        raise BadFileError("The JSON is nested too deeply to read.") from None
    except ValueError:
        raise BadFileError("The JSON holds a number too long to read.") from None


def xml_error(error: ParseError) -> BadFileError:
    line, column = error.position
    return BadFileError(f"The XML breaks at line {line}, column {column + 1}: {ErrorString(error.code)}.")


def cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "it seems to be cut short"
    if rest.startswith("```"):
        return wrapping.UNFENCE
    if rest.startswith(("//", "/*", "#")):
        return "JSON allows no comments"
    if before.endswith(",") and rest[0] in "]}":
        return "JSON allows no comma after the last item"
    return wrapping.advice(error.doc) or error.msg.removesuffix(" at")
