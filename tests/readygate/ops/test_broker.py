from concurrent.futures import ThreadPoolExecutor

import pytest
from kombu import Connection

from readygate.ops import broker


@pytest.mark.slow
def test_a_reader_racing_with_writers_gets_every_message_whole_and_once(tmp_path):
    def connect():
        return Connection(transport=broker.AtomicTransport, transport_options=broker.options(tmp_path))

    def write(writer):
        with connect() as connection:
            for number in range(100):
                connection.Producer().publish([writer, number, "x" * 20_000], routing_key="tasks")

    with ThreadPoolExecutor(4) as pool, connect() as connection, connection.SimpleQueue("tasks", no_ack=True) as queue:
        writes = pool.map(write, range(4))
        read = [queue.get(timeout=30).payload[:2] for _ in range(400)]
        list(writes)
    assert sorted(read) == [[writer, number] for writer in range(4) for number in range(100)]
    assert list(tmp_path.iterdir()) == []
