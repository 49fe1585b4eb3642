"""The editor's routes. Pictures are named by their place on the command line, never by a path."""

import mimetypes
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from flask import Blueprint, Flask, Response, abort, current_app, request
from werkzeug.exceptions import HTTPException

from grabseg.box import Box
from grabseg.editor import messages, views
from grabseg.editor.cutting import Cutting
from grabseg.editor.document import Document
from grabseg.editor.guard import guard
from grabseg.errors import GrabsegError, describe
from grabseg.palette import PALETTE

_THUMBNAIL_WIDTH = 192

# Windows can have .js registered as plain text, which browsers refuse to run as a module.
mimetypes.add_type("text/javascript", ".js")

routes = Blueprint("editor", __name__)
_solving = threading.Lock()
_one_thumbnail = threading.Lock()  # A browser asks for six at once, and each decodes a whole photo.


def create_app(documents: Sequence[Document], token: str) -> Flask:
    """The editor for these documents, under the path /TOKEN/."""
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["DOCUMENTS"] = documents
    guard(app, token)
    app.register_blueprint(routes, url_prefix=f"/{token}")
    return app


@routes.app_errorhandler(HTTPException)
def _refused(error: HTTPException) -> tuple[dict[str, Any], int]:
    return {"error": error.description}, error.code or 500


@routes.app_errorhandler(GrabsegError)
@routes.app_errorhandler(MemoryError)
def _failed(error: Exception) -> tuple[dict[str, Any], int]:
    return {"error": describe(error)}, 422


def _message() -> Any:
    try:
        return request.get_json()
    except RecursionError:
        abort(400, "the message is nested too deeply")


def _document(index: int) -> Document:
    documents = current_app.config["DOCUMENTS"]
    return documents[index] if index < len(documents) else abort(404)


def _source_of(index: int, source: int) -> Document:
    document = _document(index)
    return document if source < len(document.job.paths) else abort(404)


def _sent(pixels: np.ndarray, document: Document, view: views.View | None = None) -> Response:
    picture = views.encoded(views.seen(pixels, view) if view else pixels, document.job.metadata)
    return Response(picture.data, mimetype=picture.mimetype)


@routes.get("/")
def page() -> Response:
    return current_app.send_static_file("index.html")


@routes.get("/documents")
def listing() -> dict[str, Any]:
    documents: Sequence[Document] = current_app.config["DOCUMENTS"]
    return {
        "montage": documents[0].job.command == "montage",
        "palette": PALETTE.tolist(),
        "maxPoints": messages.MAX_POINTS,
        "documents": [
            {
                "names": [path.name for path in document.job.paths],
                "width": document.job.shape[1],
                "height": document.job.shape[0],
                "labelCount": document.job.label_count,
                "maxRadius": messages.largest_radius(document.job.shape),
                "status": document.status,
            }
            for document in documents
        ],
    }


@routes.get("/documents/<int:index>")
def state(index: int) -> dict[str, Any]:
    with _solving:
        return _document(index).state()


@routes.post("/documents/<int:index>/<any(mark, undo, redo, clear):action>")
def change(index: int, action: str) -> dict[str, Any]:
    document = _document(index)
    actions = {
        "undo": document.history.undo,
        "redo": document.history.redo,
        "clear": document.clear,
    }
    mark = messages.read_mark(_message(), document.job) if action == "mark" else None
    with _solving:
        if mark is None:
            actions[action]()
        else:
            document.add(mark)
        return document.state()


@routes.get("/documents/<int:index>/sources/<int:source>")
def source_picture(index: int, source: int) -> Response:
    document = _source_of(index, source)
    view = messages.read_view(request.args, document.job.shape)
    return _sent(document.job.source(source, full=view is not None), document, view)


@routes.get("/documents/<int:index>/thumbnails/<int:source>")
def thumbnail(index: int, source: int) -> Response:
    document = _source_of(index, source)
    with _one_thumbnail:
        return _sent(_thumbnail(document, source), document)


@cache
def _thumbnail(document: Document, source: int) -> np.ndarray:
    pixels = document.job.thumbnail(source)
    return views.seen(pixels, views.View(Box(0, 0, *pixels.shape[1::-1]), _THUMBNAIL_WIDTH))


@routes.get("/documents/<int:index>/steps/<int:number>/result")
def result(index: int, number: int) -> Response:
    document = _document(index)
    step, view = document.history.step(number), messages.read_view(request.args, document.job.shape)
    rendering = document.result(step) if view else document.job.rendered(step.draft)
    return _sent(rendering.image, document, view)


@routes.get("/documents/<int:index>/steps/<int:number>/outlines")
def full_outlines(index: int, number: int) -> dict[str, Any]:
    document = _document(index)
    return views.outlines(document.full(document.history.step(number)).labels)


@routes.get("/documents/<int:index>/steps/<int:number>/doubt")
def doubt(index: int, number: int) -> Response:
    document = _document(index)
    if not isinstance(document.job, Cutting):
        abort(404)
    with _solving:
        return _sent(document.job.doubt(document.history.step(number).draft), document)


@routes.post("/documents/<int:index>/steps/<int:number>/save")
def save(index: int, number: int) -> dict[str, Any]:
    document = _document(index)
    return document.save(document.history.step(number))
