"""A broker that needs no server: kombu's filesystem transport, in which a message appears whole or not at all."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    # Only fan-out needs the stock exchange table, a file that a crash can leave empty.
    supports_fanout = False
    get_table = virtual.Channel.get_table  # type: ignore[assignment]

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        # The stock transport creates the file and then writes it, and a worker that reads in between dies.
        folder = Path(self.data_folder_out)
        draft = folder / f"{time.time_ns()}_{uuid.uuid4()}.draft"
        try:
            draft.write_text(dumps(payload))
            draft.rename(draft.with_suffix(f".{queue}.msg"))
        finally:
            draft.unlink(missing_ok=True)  # or a full disk would gather one for each beat


class Transport(filesystem.Transport):
    Channel = Channel


def options(folder: Path) -> dict[str, Any]:
    """Celery's `broker_transport_options` for a queue kept in `folder`."""
    folder.mkdir(mode=0o700, exist_ok=True)
    return {"data_folder_in": str(folder), "data_folder_out": str(folder), "polling_interval": 0.1}
