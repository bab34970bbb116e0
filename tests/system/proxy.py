"""A TCP proxy on loopback that records what two nodes send each other, and can meddle with it."""

import contextlib
import socket
import threading

GREETING_BYTES = 64
MORE, LONG, COMMAND = 1, 2, 4  # the flags of a ZMTP frame (ZeroMQ RFC 23)


class Cut(Exception):
    """Ends the connection, after passing on `args[0]`."""


def frame(flags, body):
    if len(body) < 256:
        return bytes([flags, len(body)]) + body
    return bytes([flags | LONG]) + len(body).to_bytes(8, "big") + body


def read_frame(stream):
    """With its header."""
    head = stream.read(2)
    if len(head) == 2 and head[0] & LONG:
        head += stream.read(7)
    size = int.from_bytes(head[1:], "big")
    body = stream.read(size)
    if len(head) < 2 or len(body) < size:
        raise Cut(b"")
    return head + body


class Proxy:
    """`meddle(frame, inward)` returns the bytes to pass on instead; inward is toward `target`."""

    def __init__(self, target):
        self.target = target
        self.meddle = lambda frame, inward: frame
        self.inward, self.outward = [], []  # for each connection: its greeting, then its frames
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                dialler, _ = self._listener.accept()
                threading.Thread(target=self._join, args=[dialler], daemon=True).start()

    def _join(self, dialler):
        with dialler, socket.socket() as acceptor:
            if acceptor.connect_ex(("127.0.0.1", self.target)) != 0:
                return
            back = threading.Thread(target=self._pump, args=[acceptor, dialler, False], daemon=True)
            back.start()
            self._pump(dialler, acceptor, True)
            back.join()

    def _pump(self, source, sink, inward):
        record = [b""]
        (self.inward if inward else self.outward).append(record)
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Each end waits for a piece of the other's greeting before it sends the rest.
            while piece := stream.read1(GREETING_BYTES - len(record[0])):
                record[0] += piece
                sink.sendall(piece)
            try:
                while True:
                    record.append(read_frame(stream))
                    sink.sendall(self.meddle(record[-1], inward))
            except Cut as cut:
                sink.sendall(cut.args[0])
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
