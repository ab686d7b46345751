"""The input of the `http` tool."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_items, as_text
from stepwell.core.model import Model
from stepwell.core.tools.base import DeclaredTool, ToolInput, Url, content_type_in
from stepwell.core.variables.bodies import syntax_of
from stepwell.core.variables.syntax import parse_path

DEFAULT_SECONDS = 30

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


def file_in_body(body: Json, headers: dict[str, Json]) -> Json:
    """Return the file reference whose bytes are the body, or None if the body is plain data."""
    files = as_items(body)
    if not files or not all(map(is_file_reference, files)):
        return None
    if not (content_type := content_type_in(headers).lower()):
        # A list of files is a listing, however few it happens to hold.
        return body if isinstance(body, dict) else None
    if syntax_of(content_type) == "JSON":
        is_json_file = isinstance(body, dict) and syntax_of(as_text(body["mime"])) == "JSON"
        return body if is_json_file else None
    return None if syntax_of(content_type) == "form" or "multipart/" in content_type else body


class HttpInput(ToolInput):
    """One request, as steps, code and providers all make it."""

    unsent_keys = ("timeout", "failOnError", "followRedirects")

    url: Url
    """The address. With a connection, it may begin with `/`, and then follows the `baseUrl`."""
    method: Method = "GET"
    query: dict[str, Json] = Field(default_factory=dict)
    """Parameters to add to the URL's query.

    A list repeats its key, and `default(null)` makes one optional.
    """
    headers: dict[str, Json] = Field(default_factory=dict)
    body: Json = None
    """Text, a file, or else JSON or a form. In text, variables are escaped for its Content-Type."""
    timeout: float | None = Field(None, gt=0, le=3600)
    """Seconds for the whole exchange. Left out, it is the step's `timeout`, or else 30."""
    fail_on_error: bool = True
    """Whether a status of 400 or more fails the step."""
    follow_redirects: bool = True


ONE_REQUEST = DeclaredTool("http", HttpInput)


def _check_answer_path(path: str) -> str:
    if parse_path(path).root not in ("body", "headers"):
        raise ValueError(
            "this must be a path into the answer, such as body.data or headers.x-next."
        )
    return path


AnswerPath = Annotated[str, AfterValidator(_check_answer_path)]


class Paging(Model):
    by: Literal["link", "url", "cursor", "page"]
    """The Link header, a URL or a cursor that the answer holds at `next`, or a page number."""
    items: AnswerPath = "body"
    """Where each answer has its list."""
    next: AnswerPath | None = None
    parameter: str | None = None
    """What the request calls the cursor or the page number."""
    place: Literal["query", "body"] = Field("query", alias="in")
    """Whether `parameter` goes in the query or in the body."""
    first_page: int = 1
    max_pages: int = Field(100, ge=1, le=10_000)
    on_max_pages: Literal["fail", "warn"] = "fail"
    """What follows if there are more pages than `maxPages`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, takers in (("next", ("url", "cursor")), ("parameter", ("cursor", "page"))):
            if (getattr(self, key) is None) == (self.by in takers):
                verb = "needs" if self.by in takers else "takes no"
                raise ValueError(f'paging by {self.by} {verb} "{key}".')
        return self


class PagedHttpInput(HttpInput):
    """Makes an HTTP request, and gives its status, headers and body."""

    paging: Paging | None = None
    """Ask for every page, and give the items of them all."""

    @model_validator(mode="after")
    def _check_paging(self) -> Self:
        if self.paging and not self.fail_on_error:
            raise ValueError('with "paging", a page that fails must fail the step.')
        return self
