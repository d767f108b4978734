"""Connections that another thread can cut. A socket's timeout is per read, so it cannot stop a trickle."""

import contextlib
import socket
import threading
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool


class Line:
    """A handle on the socket in use, by which another thread can cut it.

    Requests to one controller are serial, so there is only one such socket.
    """

    def __init__(self) -> None:
        self.is_cut = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def use(self, connected: socket.socket | None) -> None:
        """Take note of a new socket. If the line has been cut meanwhile, cut this socket too."""
        with self._lock:
            self._socket = connected
        if self.is_cut:
            self.cut()

    def cut(self) -> None:
        """Shut the socket down, which ends any read that is waiting on it."""
        with self._lock, contextlib.suppress(OSError):
            self.is_cut = True
            if self._socket:
                # Beneath TLS, whose own shutdown is not safe while another thread reads.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class LineAdapter(HTTPAdapter):
    """An adapter for `requests` whose connections can be cut, and that can pin a certificate's fingerprint."""

    def __init__(self, line: Line, fingerprint: str | None) -> None:
        self._line = line
        self._fingerprint = fingerprint
        # The adapter's own retries would bypass the pace, so they stay off.
        super().__init__(pool_connections=1, pool_maxsize=1)

    def init_poolmanager(self, connections: int, maxsize: int, block: bool = False, **options: Any) -> None:
        """Set up urllib3's pools. `requests` calls this when the adapter is made."""
        if self._fingerprint:
            options["assert_fingerprint"] = self._fingerprint
        super().init_poolmanager(connections, maxsize, block, **options)
        self.poolmanager.pool_classes_by_scheme = {
            "http": _cuttable_pool_class(self._line, HTTPConnectionPool),
            "https": _cuttable_pool_class(self._line, HTTPSConnectionPool),
        }


def _cuttable_pool_class(line: Line, pool_class: Any) -> Any:
    """Return a subclass of one of urllib3's pools, whose connections hand each new socket to the line.

    urllib3 calls `connect`, which calls `_new_conn` for the TCP socket and then makes any TLS handshake over it.
    """

    class Connection(pool_class.ConnectionCls):  # type: ignore[misc]
        def connect(self) -> None:
            # The stack closes the duplicate socket that `_new_conn` makes, once connecting is over.
            with contextlib.ExitStack() as self._while_connecting:
                super().connect()
                line.use(self.sock)

        def _new_conn(self) -> socket.socket:
            plain: socket.socket = super()._new_conn()
            # The TLS handshake takes over the original socket, so the line holds a duplicate until it has ended.
            line.use(self._while_connecting.enter_context(plain.dup()))
            return plain

    return type(pool_class.__name__, (pool_class,), {"ConnectionCls": Connection})
