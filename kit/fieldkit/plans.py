"""The files of `bench` and `drill`: a plan in TOML, and results saved whole."""

import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from fieldkit.documents import BadFileError
from fieldkit.errors import UserError
from fieldkit.files.validation import validated

WEEK = 7 * 24 * 3600


class CannotRunError(UserError):
    """A mistake in the plan or its environment."""

    exit_code = 2


def _filled(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("It should not be empty or hold a NUL")
    return text


Filled = Annotated[str, AfterValidator(_filled)]
Seconds = Annotated[float, Field(gt=0, le=WEEK, strict=True)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


Plan = TypeVar("Plan", bound=Table)


def load(kind: type[Plan], path: Path) -> Plan:
    try:
        return validated(kind, tomllib.loads(path.read_text("utf-8-sig")))
    except (BadFileError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise CannotRunError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise CannotRunError(f"{path}: Save the file as UTF-8.") from None
    except OSError as error:
        raise CannotRunError(f"{path}: {error.strerror}.") from None


def save(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a kill never leaves half of it."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise CannotRunError(f"Cannot write {path}: {error.strerror}.") from None
