"""What a backup takes from the data folder itself: the keys, and a demo's own files."""

from pathlib import Path, PurePosixPath

from readygate.ops import data_folder
from readygate.ops.backups import archive

SIGNING_KEY = "signing-key"
# Each key file, and the Django setting that holds its key.
KEY_SETTINGS = {data_folder.SECRET_KEY: "SECRET_KEY", data_folder.ENCRYPTION_KEY: "ENCRYPTION_KEY"}
KEYS = (*KEY_SETTINGS, SIGNING_KEY)
DEMO_FILES = (data_folder.DEMO_MARKER, "demo.env", "vendor-port", "vendor/*", "tools/*")
SERVICE_VARIABLES = ("DATABASE_URL", "READYGATE_FILES")  # which a demo never uses


def is_backed_up(name: str, *, demo: bool) -> bool:
    """Whether a backup may hold this path, which is relative to the data folder."""
    patterns = (*KEYS, *DEMO_FILES) if demo else KEYS
    is_valid_name = archive.MEMBER_NAME.fullmatch(f"{archive.FOLDER}/{name}")
    return bool(is_valid_name) and any(PurePosixPath("/", name).match(f"/{pattern}") for pattern in patterns)


def read_files(folder: Path) -> dict[str, bytes]:
    """Its files that belong in a backup, apart from the keys that settings hold."""
    paths = (path for pattern in (SIGNING_KEY, *DEMO_FILES) for path in folder.glob(pattern) if path.is_file())
    by_name = {path.relative_to(folder).as_posix(): path for path in paths}
    demo = data_folder.is_demo(folder)
    return {name: path.read_bytes() for name, path in by_name.items() if is_backed_up(name, demo=demo)}
