import pytest

from tests.support.receiver import Reply
from tests.support.tools import error_of, tool

PAGES = [[1, 2], [3, 4], [5]]


def serve(receiver):
    """One list, which can be paged through in every way."""

    def answer(request):
        asked = request.json if request.body else request.query
        after = int(asked.get("after", 0))
        index = int(asked.get("page", (after + 1) // 2 + 1)) - 1
        onward = f"/list?page={index + 2}" if index + 1 < len(PAGES) else None
        links = f'</list?page=1>; rel="first", <{receiver.url}{onward}>; rel="next"'
        items = PAGES[index] if index < len(PAGES) else []
        return Reply({"data": items, "next": onward}, headers={"Link": links} if onward else {})

    receiver.routes["/list"] = answer


def listing(receiver, id_="list", method="GET", **paging):
    arguments = {"url": f"{receiver.url}/list", "method": method, "query": {"open": "yes"}}
    return tool(id_, "http", {**arguments, "paging": {"items": "body.data", **paging}}, after=0)


@pytest.mark.parametrize(
    ("paging", "targets"),
    [
        ({"by": "link"}, ["open=yes", "page=2", "page=3"]),
        ({"by": "url", "next": "body.next"}, ["open=yes", "page=2", "page=3"]),
        (
            {"by": "cursor", "next": "body.data[-1]", "parameter": "after"},
            ["open=yes", *(f"after={n}&open=yes" for n in (2, 4, 5))],
        ),
        ({"by": "page", "parameter": "page"}, [f"page={n}&open=yes" for n in (1, 2, 3, 4)]),
        ({"by": "page", "parameter": "page", "in": "body", "method": "POST"}, ["open=yes"] * 4),
    ],
)
def test_paging_gives_the_items_of_every_page(api, receiver, paging, targets):
    serve(receiver)
    run = api.run(listing(receiver, maxPages=3, **paging))
    assert (run.output("list"), run.step("list")["warnings"]) == ([1, 2, 3, 4, 5], [])
    assert [each.target.partition("?")[2] for each in receiver.requests] == targets
    assert len({each.headers["Idempotency-Key"] for each in receiver.requests}) == len(targets)


def test_paging_is_never_cut_short_or_led_in_a_circle_in_silence(api, receiver):
    serve(receiver)
    run = api.run(
        listing(receiver, "fails", by="link", maxPages=2),
        listing(receiver, "warns", by="link", maxPages=2, onMaxPages="warn"),
        listing(receiver, "circles", by="page", parameter="ignored"),
        listing(receiver, "misses", by="link", items="body"),
    )
    assert error_of(run, "fails").startswith("too_many_pages")
    assert (run.output("warns"), run.step("warns")["detail"]["capReached"]) == ([1, 2, 3, 4], True)
    assert "left out" in run.step("warns")["warnings"][0]
    assert "leads back" in error_of(run, "circles")
    assert "must name a list" in error_of(run, "misses")


def test_a_page_that_is_not_json_does_not_pass_for_the_last(api, receiver):
    down = Reply(b"<h1>Back soon</h1>", headers={"Content-Type": "text/html"})
    receiver.routes["/list"] = Reply({"data": [1], "next": "/more"})
    receiver.routes["/more"] = down
    run = api.run(listing(receiver, by="url", next="body.next"))
    assert "Page 2 is not JSON" in error_of(run, "list")
