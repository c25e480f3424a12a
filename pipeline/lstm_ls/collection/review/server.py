"""The page's routes, and what keeps other users and other sites out of them."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import AfterValidator, BaseModel, Field, PositiveInt

from lstm_ls.collection.decisions import Outdated
from lstm_ls.collection.review.exporter import Exporter
from lstm_ls.collection.review.listing import Filters
from lstm_ls.collection.review.media import Media
from lstm_ls.collection.review.session import NoSuchScene, ReviewSession
from lstm_ls.collection.table import printable
from lstm_ls.config.export import Format, Skip
from lstm_ls.data.formats import clean_caption
from lstm_ls.data.limits import CAPTION_CHARACTERS
from lstm_ls.data.tokens import has_words
from lstm_ls.report import STYLESHEET
from lstm_ls.runtime.errors import UserError, explain

STATIC = Path(__file__).with_name("static")
REQUEST_BYTES = 256_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
}
IMMUTABLE = {"Cache-Control": "private, max-age=31536000, immutable"}  # an id is a hash of the content


def _require_words(caption: str) -> str:
    if not has_words(caption := clean_caption(caption)):
        raise ValueError("A caption needs at least one word")
    return caption


Text = Annotated[str, Field(max_length=CAPTION_CHARACTERS), AfterValidator(clean_caption)]
Option = Annotated[str | None, Field(max_length=200)]


class Undoing(BaseModel):
    last: Annotated[int, Field(ge=1, lt=2**62)]


class Choice(BaseModel):
    last: Annotated[int, Field(ge=0, lt=2**62)]  # the scene's latest decision, as the page knows it
    caption: Annotated[Text, AfterValidator(_require_words)] | None  # null rejects the scene
    chosen: Text | None = None
    candidates: Annotated[list[Text], Field(max_length=16)] = []


class ExportRequest(BaseModel, extra="forbid"):
    """A list to export, and some of `export`'s options. None of them names a file or a folder."""

    filters: Filters = Filters()
    format: Format
    top: PositiveInt | None = None  # the first scenes of the list
    weak: bool = False
    seconds: Option = None
    skip: list[Skip] = []
    size: Option = None
    fps: Option = None
    prefix: Option = None


def application(session: ReviewSession, media: Media, exporter: Exporter, secret: str) -> FastAPI:
    """Return the server. Everything under /api needs `secret`, as the query parameter `token`.

    A cookie would not do: browsers send it to every port of a host, and so to other users' servers.
    """

    async def require_secret(token: str = "") -> None:
        if not secrets.compare_digest(token.encode(), secret.encode()):
            raise HTTPException(403, "This needs the token in the address that `lstm-ls review` printed.")

    app, api = FastAPI(openapi_url=None), APIRouter(prefix="/api", dependencies=[Depends(require_secret)])
    app.middleware("http")(_guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"], www_redirect=False)
    for kind in (UserError, OSError, Outdated, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    @api.get("/state")
    def state() -> dict[str, Any]:
        return session.state() | {"export": exporter.status._asdict()}

    @api.get("/project")
    def project() -> dict[str, Any]:
        return session.project()

    @api.get("/scenes")
    def scenes(
        filters: Annotated[Filters, Depends()], offset: Annotated[int, Query(ge=0)] = 0, around: str = ""
    ) -> dict[str, Any]:
        return session.page(filters, offset, around)

    @api.post("/export")
    def export(wanted: ExportRequest) -> dict[str, Any]:
        listed, good = session.listed(wanted.filters)
        chosen = (listed if wanted.weak else listed[:good])[: wanted.top]
        exporter.start(chosen, wanted.model_dump(exclude={"filters", "top", "weak"}))
        return exporter.status._asdict()

    @api.get("/scenes/{key}")
    def opened(key: str) -> dict[str, Any]:
        return session.opened(session.scene(key))

    @api.post("/scenes/{key}/decision")
    def decide(key: str, choice: Choice) -> dict[str, Any]:
        return session.decide(
            session.scene(key), choice.last, choice.caption, choice.chosen, choice.candidates
        )

    @api.post("/scenes/{key}/undo")
    def undo(key: str, undoing: Undoing) -> dict[str, Any]:
        return session.undo(session.scene(key), undoing.last)

    @api.post("/scenes/{key}/withdrawal")
    def withdraw(key: str, undoing: Undoing) -> dict[str, Any]:
        return session.withdraw(session.scene(key), undoing.last)

    @api.get("/scenes/{key}/picture")
    def picture(key: str) -> FileResponse:
        return FileResponse(media.picture(session.scene(key)), headers=IMMUTABLE)

    @api.get("/scenes/{key}/preview")
    def preview(key: str) -> FileResponse:
        return FileResponse(media.preview(session.scene(key)), headers=IMMUTABLE)

    @api.get("/scenes/{key}/video")
    def original(key: str) -> FileResponse:
        return FileResponse(media.original(session.scene(key)))

    @app.get("/look.css")
    def look() -> FileResponse:
        return FileResponse(STYLESHEET)

    app.include_router(api)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    headers, is_write = request.headers, request.method not in ("GET", "HEAD")
    own = f"http://{headers.get('host')}"
    is_foreign = headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in (
        "none",
        "same-origin",
    )
    if is_foreign and (is_write or request.scope["path"].startswith("/api")):
        response: Response = JSONResponse({"detail": "Only the review page itself may ask this."}, 403)
    elif "transfer-encoding" in headers or int(headers.get("content-length", 0)) > REQUEST_BYTES:
        response = JSONResponse(
            {"detail": f"A request must state a length of at most {REQUEST_BYTES:,} bytes."}, 413
        )
    elif is_write and headers.get("content-type", "").partition(";")[0] != "application/json":
        response = JSONResponse({"detail": "A request must be JSON."}, 415)
    else:
        response = await answer(request)
    response.headers.setdefault("Cache-Control", "no-cache")
    response.headers.update(HEADERS)
    return response


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": f"{error.errors()[0]['msg'].removeprefix('Value error, ')}."}, 422)
    if isinstance(error, UserError | OSError):
        return JSONResponse(
            {"detail": printable(explain(error))}, 404 if isinstance(error, NoSuchScene) else 400
        )
    return JSONResponse({"detail": "This scene has already been reviewed in another tab."}, 409)
