"""A broker that needs no server: kombu's filesystem transport, with each message written atomically."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps


class AtomicChannel(filesystem.Channel):
    # Only fan-out needs the stock exchange table, a file that a crash can leave empty.
    supports_fanout = False
    get_table = virtual.Channel.get_table  # type: ignore[assignment]

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        # The stock transport creates the file and then writes it, and a worker that reads in between dies.
        folder = Path(self.data_folder_out)
        temporary = folder / f"{time.time_ns()}_{uuid.uuid4()}.draft"
        try:
            temporary.write_text(dumps(payload))
            temporary.rename(temporary.with_suffix(f".{queue}.msg"))
        finally:
            temporary.unlink(missing_ok=True)  # a failed write, as on a full disk, leaves it behind


class AtomicTransport(filesystem.Transport):
    Channel = AtomicChannel


def options(folder: Path) -> dict[str, Any]:
    """Celery's `broker_transport_options` for a queue kept in `folder`."""
    folder.mkdir(mode=0o700, exist_ok=True)
    return {"data_folder_in": str(folder), "data_folder_out": str(folder), "polling_interval": 0.1}
