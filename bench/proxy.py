"""A TCP proxy on 127.0.0.1 that adds latency without limiting bandwidth."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Queue
from threading import Thread

CHUNK_BYTES = 1 << 18
CHUNKS_IN_FLIGHT = 512


def _forward(sender: socket.socket, receiver: socket.socket, delay: float) -> None:
    """Reads on while earlier chunks wait, as a long cable holds many packets at once."""
    in_flight: Queue[tuple[float, bytes]] = Queue(CHUNKS_IN_FLIGHT)

    def deliver() -> None:
        while (item := in_flight.get())[1]:
            if (wait := item[0] - time.monotonic()) > 0:
                time.sleep(wait)
            with suppress(OSError):
                receiver.sendall(item[1])
        with suppress(OSError):
            receiver.shutdown(socket.SHUT_WR)

    delivery = Thread(target=deliver, daemon=True)
    delivery.start()
    with suppress(OSError):
        while chunk := sender.recv(CHUNK_BYTES):
            in_flight.put((time.monotonic() + delay, chunk))
    in_flight.put((0, b""))
    delivery.join()


def _serve(client: socket.socket, port: int, delay: float) -> None:
    with client, socket.create_connection(("127.0.0.1", port)) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = Thread(target=_forward, args=(server, client, delay), daemon=True)
        replies.start()
        _forward(client, server, delay)
        replies.join()


@contextmanager
def delaying_proxy(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yields a port that leads to `port`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def accept() -> None:
            with suppress(OSError):
                while True:
                    arguments = (listener.accept()[0], port, round_trip_seconds / 2)
                    Thread(target=_serve, args=arguments, daemon=True).start()

        Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
