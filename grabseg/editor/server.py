"""Serving the editor to this computer alone."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from werkzeug.serving import make_server

from grabseg.editor.app import create_app
from grabseg.editor.document import Document
from grabseg.errors import GrabsegError

_LOOPBACK = "127.0.0.1"


@contextmanager
def serving(documents: Sequence[Document], port: int = 0) -> Iterator[str]:
    """Serve the editor in the background, and give its address. Port 0 picks a free one."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log would repeat the token.
    token = secrets.token_hex(16)
    # Werkzeug ends the process if it cannot bind a port, so it is given one that is bound.
    with _listening(port) as listener:
        app = create_app(documents, token)
        server = make_server(_LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        finally:
            server.shutdown()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise GrabsegError(f"cannot listen on port {port}: {cause}; choose another") from error
