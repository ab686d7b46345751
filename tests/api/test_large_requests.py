"""Large requests are read away from the event loop, and come out as small ones do."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from stepwell.core import limits


@pytest.mark.parametrize(("has_key", "status"), [(True, 413), (False, 401)])
def test_a_client_that_sends_everything_before_it_reads_hears_the_refusal(api, has_key, status):
    headers = {"Authorization": api.http.headers["authorization"]} if has_key else {}
    request = Request(f"{api.url}/v1/apply", b" " * (limits.REQUEST_BYTES + 1), headers)
    with pytest.raises(HTTPError) as refused:
        urlopen(request)
    with refused.value as answer:
        assert json.load(answer)["status"] == status
