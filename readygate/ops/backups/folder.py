"""What a backup takes from the data folder itself: the keys, and a demo's own files."""

from pathlib import Path, PurePosixPath

from readygate.ops import data_folder
from readygate.ops.backups import archive

SIGNING_KEY = "signing-key"
SETTINGS = {data_folder.SECRET_KEY: "SECRET_KEY", data_folder.ENCRYPTION_KEY: "ENCRYPTION_KEY"}  # by file name
KEYS = (*SETTINGS, SIGNING_KEY)
DEMO_FILES = (data_folder.DEMO_MARKER, "demo.env", "vendor-port", "vendor/*", "tools/*")
SERVICES = ("DATABASE_URL", "READYGATE_FILES")  # which a demo never uses


def is_demo(folder: Path) -> bool:
    return (folder / data_folder.DEMO_MARKER).exists()


def belongs(name: str, demo: bool) -> bool:
    """Whether a backup may hold this path, which is relative to the data folder."""
    patterns = (*KEYS, *DEMO_FILES) if demo else KEYS
    plain = archive.NAME.fullmatch(f"{archive.FOLDER}/{name}")
    return bool(plain) and any(PurePosixPath("/", name).match(f"/{pattern}") for pattern in patterns)


def contents(folder: Path) -> dict[str, bytes]:
    """Its files that belong in a backup, apart from the keys that settings hold."""
    paths = (path for pattern in (SIGNING_KEY, *DEMO_FILES) for path in folder.glob(pattern) if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if belongs(name, is_demo(folder))}
