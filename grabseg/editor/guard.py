"""Letting only the user's own page talk to the server."""

import secrets

from flask import Flask, Response, abort, request

MAX_REQUEST_BYTES = 200_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, token: str) -> None:
    """Refuse other hosts, other origins, large requests, and paths that lack the token.

    The token is in the path and not in a cookie, which every port of this host would receive.
    """
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def check() -> None:
        own = f"http://{request.host}"
        if request.headers.get("Origin", own) != own:
            abort(403, "requests from other sites are refused")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "open the whole address that grabseg edit printed")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
