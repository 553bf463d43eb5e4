"""Reading the TOML plans of `bench` and `drill`, and writing their results."""

import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from fieldkit.documents import BadFileError
from fieldkit.errors import UserError
from fieldkit.files.validation import validated

MAX_SECONDS = 7 * 24 * 3600


class CannotRunError(UserError):
    """A mistake in the plan or its environment."""

    exit_code = 2


def _require_text(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("It should not be empty or hold a NUL")
    return text


NonEmpty = Annotated[str, AfterValidator(_require_text)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS, strict=True)]


class PlanTable(BaseModel):
    """A table in a plan's TOML. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Plan = TypeVar("Plan", bound=PlanTable)


def load_plan(model: type[Plan], path: Path) -> Plan:
    try:
        return validated(model, tomllib.loads(path.read_text("utf-8-sig")))
    except (BadFileError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise CannotRunError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise CannotRunError(f"{path}: Save the file as UTF-8.") from None
    except OSError as error:
        raise CannotRunError(f"{path}: {error.strerror}.") from None


def write_file(path: Path, content: bytes) -> None:
    """Write the file atomically, creating its folder if needed."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise CannotRunError(f"Cannot write {path}: {error.strerror}.") from None
