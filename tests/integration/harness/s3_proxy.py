"""A relay in front of the real S3, whose link breaks at chosen requests."""

import select
import socket
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import urlsplit


def relay_s3(endpoint, breaks_at):
    """Returns its address. It hangs up on every request whose head holds the bytes `breaks_at`."""

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(endpoint).port)) as s3:
                other = {self.request: s3, s3: self.request}
                with suppress(ConnectionError):
                    while True:
                        speaker = select.select(list(other), [], [])[0][0]
                        said = speaker.recv(1 << 16)
                        if not said or (speaker is self.request and breaks_at in said):
                            return
                        other[speaker].sendall(said)

    server = ThreadingTCPServer(("127.0.0.1", 0), Relay)
    server.daemon_threads = True
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_address[1]}"
