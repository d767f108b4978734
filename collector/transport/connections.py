"""Connections that another thread can cut. A socket's timeout is per read, so it cannot stop a trickle."""

import contextlib
import socket
import threading
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool


class Line:
    """The socket in use. Requests to one controller are serial, so there is only one."""

    def __init__(self) -> None:
        self.is_cut = False
        self._socket: socket.socket | None = None
        self._turn = threading.Lock()

    def use(self, connected: socket.socket | None) -> None:
        with self._turn:
            self._socket = connected
        if self.is_cut:
            self.cut()

    def cut(self) -> None:
        with self._turn, contextlib.suppress(OSError):
            self.is_cut = True
            if self._socket:
                # Beneath TLS, whose own shutdown is not safe while another thread reads.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class LineAdapter(HTTPAdapter):
    def __init__(self, line: Line, fingerprint: str | None) -> None:
        self._line, self._fingerprint = line, fingerprint
        # The adapter's own retries would bypass the pace, so they stay off.
        super().__init__(pool_connections=1, pool_maxsize=1)

    def init_poolmanager(self, connections: int, maxsize: int, block: bool = False, **options: Any) -> None:
        if self._fingerprint:
            options["assert_fingerprint"] = self._fingerprint
        super().init_poolmanager(connections, maxsize, block, **options)
        self.poolmanager.pool_classes_by_scheme = {
            "http": _pool_on(self._line, HTTPConnectionPool),
            "https": _pool_on(self._line, HTTPSConnectionPool),
        }


def _pool_on(line: Line, pool: Any) -> Any:
    class Connection(pool.ConnectionCls):  # type: ignore[misc]
        def connect(self) -> None:
            with contextlib.ExitStack() as self._while_connecting:
                super().connect()
                line.use(self.sock)

        def _new_conn(self) -> socket.socket:
            plain: socket.socket = super()._new_conn()
            # The handshake takes over the original, and gives nothing back until it ends.
            line.use(self._while_connecting.enter_context(plain.dup()))
            return plain

    return type(pool.__name__, (pool,), {"ConnectionCls": Connection})
