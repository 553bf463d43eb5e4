"""Finding and checking `readygate.toml`."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from fieldkit.errors import UserError

FILE_NAME = "readygate.toml"
PLACEHOLDER_MODEL = "your-model-id"  # what `readygate init` writes if it is given no model
TOOL_SOURCES = {"tools", "tools_command", "mcp"}


class BuildError(UserError):
    """The build cannot be read: a file is broken, or a command or an MCP server failed."""

    exit_code = 2


@dataclass(frozen=True)
class ModelConfig:
    """One `[[models]]` table."""

    id: str
    prompts: tuple[str, ...]
    prompts_command: str
    tools: tuple[str, ...]
    tools_command: str
    mcp: str
    exclude: tuple[str, ...]


@dataclass(frozen=True)
class Config:
    folder: Path  # the file's. Paths are relative to it, and commands run in it.
    system: str
    models: dict[str, ModelConfig]  # by id


def find_config(start: Path) -> Config | None:
    """The nearest file in the folder or its parents. Only parents in the same git repository are searched."""
    folders = [start.resolve(), *start.resolve().parents]
    top = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    paths = (folder / FILE_NAME for folder in folders[: top + 1])
    return next((load_config(path) for path in paths if path.exists() or path.is_symlink()), None)


def require_config() -> Config:
    if config := find_config(Path.cwd()):
        return config
    raise BuildError(f"There is no {FILE_NAME} in this folder, or above it in the repository. Run `readygate init`.")


def load_config(path: Path) -> Config:
    try:
        return _read_config(tomllib.loads(path.read_text("utf-8-sig")), path.parent.resolve())
    except OSError as error:
        raise BuildError(f"{FILE_NAME}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BuildError(f"{FILE_NAME} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise BuildError(f"{FILE_NAME}: {error}.") from None


def _read_config(table: dict[str, Any], folder: Path) -> Config:
    _refuse_unknown_keys(table, ("system", "models"))
    system = _text(table, "system", required=True)
    tables = table.get("models")
    if not (tables and isinstance(tables, list) and all(isinstance(entry, dict) for entry in tables)):
        raise ValueError("It needs a [[models]] table for each model that the system runs")
    models: dict[str, ModelConfig] = {}
    for number, entry in enumerate(tables, 1):
        try:
            model = _read_model(entry)
        except ValueError as error:
            raise ValueError(f"model {number}: {error}") from None
        if model.id in models:
            raise ValueError(f"{model.id} is listed twice")
        models[model.id] = model
    return Config(folder, system, models)


def _read_model(table: dict[str, Any]) -> ModelConfig:
    _refuse_unknown_keys(table, [field.name for field in fields(ModelConfig)])
    model = ModelConfig(
        id=_text(table, "id", required=True),
        prompts=_texts(table, "prompts"),
        prompts_command=_text(table, "prompts_command"),
        tools=_texts(table, "tools"),
        tools_command=_text(table, "tools_command"),
        mcp=_text(table, "mcp"),
        exclude=_texts(table, "exclude"),
    )
    if not TOOL_SOURCES & table.keys():
        raise ValueError("Give tools, tools_command or mcp. If it has no tools, write tools = []")
    for path in (*model.prompts, *model.tools, model.mcp):
        if "\\" in path or not path.isprintable() or Path(path).anchor:
            raise ValueError(f"“{path}” should be relative to this file, with forward slashes")
    return model


def _refuse_unknown_keys(table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise ValueError(f"“{key:.60}” is not a key here. The keys are {', '.join(known)}")


def _text(table: dict[str, Any], key: str, *, required: bool = False) -> str:
    if key not in table and required:
        raise ValueError(f"{key} is missing")
    if key in table and not _is_text(table[key]):
        raise ValueError(f"{key} should be text in quotes, and not empty")
    return str(table.get(key, "")).strip()


def _texts(table: dict[str, Any], key: str) -> tuple[str, ...]:
    texts = table.get(key, [])
    if not (isinstance(texts, list) and all(map(_is_text, texts))):
        raise ValueError(f'{key} should be a list of texts, as in {key} = ["…"]')
    return tuple(texts)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value
