import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from stepwell.core.jsonvalue import encode
from stepwell.resources.sessions.throttle import PER_ADDRESS, PER_NAME, PER_VISITOR
from tests.support.api import unique
from tests.support.browser import PASSWORD, Browser, signed_in, user_with_password
from tests.support.stack import stepwell
from tests.support.steps import set_

OTHER = "another long pass phrase"


def test_a_password_opens_a_session_and_signing_out_ends_it(api, stack):
    user, browser = user_with_password(api, roles=["AUTOMATION_READ"]), Browser(api.url)
    response = browser.try_sign_in(name=f" {user.name} ", password=PASSWORD)
    cookie = response.headers.get_list("set-cookie")[0]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert response.json()["temporal"] == {
        "uiUrl": stack.client["temporalUi"],
        "namespace": "default",
    }
    assert browser.get("/v1/me")["name"] == user.name
    assert stack.places_holding(PASSWORD) == []
    assert stack.places_holding(re.split("[=;]", cookie)[1]) == []
    copy = Browser(api.url)
    copy.http.cookies.update(browser.http.cookies)
    assert copy.is_signed_in
    assert browser.send("DELETE", "/v1/session").status_code == 204
    assert not copy.is_signed_in
    actions = [each["action"] for each in api.get("/v1/audit", target=f"user/{user.name}")["items"]]
    assert actions[:3] == ["session.ended", "session.started", "password.set"]


def test_an_accent_is_the_same_however_the_keyboard_composed_it(api):
    user = user_with_password(api, "caf\u00e9 au lait, please")
    assert Browser(api.url).sign_in(user.name, "cafe\u0301 au lait, please").is_signed_in


def test_every_failed_sign_in_gets_the_same_answer(api):
    disabled = user_with_password(api, disabled=True)
    tries = [
        (user_with_password(api).name, OTHER),
        (disabled.name, PASSWORD),
        (api.account().name, ""),
        (unique("nobody"), PASSWORD),
        ("no\x00body", PASSWORD),
    ]
    answers = [Browser(api.url).try_sign_in(name=name, password=typed) for name, typed in tries]
    assert {(each.status_code, each.json()["detail"]) for each in answers} == {
        (401, "The name or the password is wrong.")
    }


def test_a_session_counts_only_under_v1_and_a_sign_in_is_small(api):
    browser = signed_in(api, "admin")
    assert browser.send("POST", "/mcp").status_code == 401
    assert browser.try_sign_in(token="x" * 2**20).status_code == 413


def test_a_link_works_once_and_is_no_session_itself(api, stack):
    link = api.ok("POST", "/v1/accounts/admin/sign-in-links")
    assert link["url"] == f"{api.url}/sign-in#token={link['token']}"
    impostor = signed_in(api, "admin")
    [name] = impostor.http.cookies
    impostor.http.cookies = {name: link["token"]}
    assert not impostor.is_signed_in
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: Browser(api.url).try_sign_in(token=link["token"]), range(4))
    assert sorted(each.status_code for each in answers) == [200, 401, 401, 401]
    printed = re.search(r"/sign-in#token=(\S+)", stack.log.read_text())[1]
    assert Browser(api.url).try_sign_in(token=printed).json()["account"]["name"] == "admin"


def test_a_change_needs_the_csrf_token_and_the_own_origin(api):
    browser, body = signed_in(api, "admin"), {"type": "CUSTOM_CSRF"}

    def status(headers):
        return browser.send("POST", "/v1/events", body, headers).status_code

    assert status({"Origin": api.url}) == 202
    assert status({"X-CSRF-Token": ""}) == 403
    assert status({"X-CSRF-Token": signed_in(api, "admin").http.headers["X-CSRF-Token"]}) == 403
    assert status({"Origin": "http://127.0.0.1:1"}) == status({"Origin": "null"}) == 403
    elsewhere = {"Origin": "https://example.com"}
    assert browser.send("POST", "/v1/session", {"token": "x"}, elsewhere).status_code == 403


@pytest.mark.parametrize("ending", ["password", "disabled", "deleted", "expired"])
def test_a_session_and_a_link_end_for_good(api, stack, ending):
    name = api.account().name
    browser, link = signed_in(api, name), api.ok("POST", f"/v1/accounts/{name}/sign-in-links")
    if ending == "password":
        api.send("PUT", f"/v1/accounts/{name}/password", {"password": OTHER})
    elif ending == "disabled":
        api.apply({"kind": "User", "name": name, "disabled": True})
    elif ending == "deleted":
        api.ok("DELETE", f"/v1/users/{name}")
    else:
        id_ = browser.get("/v1/me")["id"]
        stack.sql("UPDATE sessions SET expires_at = now() WHERE account_id = $1", id_)
    api.apply({"kind": "User", "name": name})
    assert not browser.is_signed_in
    assert browser.try_sign_in(token=link["token"]).status_code == 401


def test_a_deleted_users_password_does_not_come_back_with_the_name(api):
    name = user_with_password(api).name
    api.ok("DELETE", f"/v1/users/{name}")
    api.apply({"kind": "User", "name": name})
    assert Browser(api.url).try_sign_in(name=name, password=PASSWORD).status_code == 401


def test_neither_a_key_nor_a_session_makes_itself_a_successor(api):
    user = api.account(roles=["AUTOMATION_ADMIN"])
    for holder in (user, signed_in(api, user.name)):
        for method, what, body in [
            ("POST", "keys", None),
            ("POST", "sign-in-links", None),
            ("PUT", "password", {"password": OTHER}),
            ("PUT", "password", {"password": OTHER, "currentPassword": "a guess"}),
        ]:
            assert holder.send(method, f"/v1/accounts/{user.name}/{what}", body).status_code == 403


def test_changing_ones_password_ends_the_other_sessions(api):
    name = user_with_password(api).name
    here, there = signed_in(api, name), signed_in(api, name)
    path, body = f"/v1/accounts/{name}/password", {"currentPassword": PASSWORD}
    assert "at least 12" in here.send("PUT", path, {**body, "password": "short"}).json()["detail"]
    assert here.send("PUT", path, {**body, "password": OTHER}).status_code == 204
    assert (here.is_signed_in, there.is_signed_in) == (True, False)
    assert there.sign_in(name, OTHER).is_signed_in


def test_guesses_are_throttled_without_locking_the_user_out(api, stack):
    name, address = user_with_password(api).name, "192.0.2.1"
    own, stranger = Browser(api.url, address).sign_in(name), Browser(api.url, address)
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(
            lambda _: stranger.try_sign_in(name=name, password=OTHER), range(PER_VISITOR + 5)
        )
    assert Counter(each.status_code for each in answers) == {401: PER_VISITOR, 429: 5}
    refused = stranger.try_sign_in(name=name, password=PASSWORD)
    assert 0 < int(refused.headers["Retry-After"]) <= 900
    assert own.sign_in(name).is_signed_in
    assert Browser(api.url, "192.0.2.2").sign_in(name).is_signed_in
    stack.sql("UPDATE password_attempts SET expires_at = now()")
    assert stranger.sign_in(name).is_signed_in


def test_an_address_has_a_limit_across_names_and_a_name_across_addresses(api, stack):
    name, other = user_with_password(api).name, user_with_password(api).name
    own = Browser(api.url).sign_in(name)

    def status(address, name, password=PASSWORD):
        return Browser(api.url, address).try_sign_in(name=name, password=password).status_code

    assert status("192.0.2.10", name, OTHER) == 401
    # In place of that many more guesses, each of which takes a hash.
    for counter, limit in {
        ("address", "192.0.2.10"): PER_ADDRESS,
        ("name", name): PER_NAME,
    }.items():
        query = "UPDATE password_attempts SET attempts = $2 WHERE digest = sha256($1)"
        stack.sql(query, encode(list(counter)), limit - 1)
    assert status("192.0.2.10", name, OTHER) == 401
    assert (status("192.0.2.10", other), status("192.0.2.11", name)) == (429, 429)
    assert status("192.0.2.11", other) == 200
    assert own.sign_in(name).is_signed_in


def test_behind_a_proxy_with_tls_the_cookies_are_secure_and_the_visitor_is_known(api, stack):
    name, origin = user_with_password(api).name, "https://stepwell.example.com"
    try:
        proxied = stack.add_api(STEPWELL_PUBLIC_URL=origin, FORWARDED_ALLOW_IPS="127.0.0.0/8")
        browser = Browser(proxied.url, "192.0.2.20, 192.0.2.21, 127.0.0.9")
        browser.http.headers["Origin"] = origin
        cookies = browser.try_sign_in(name=name, password=PASSWORD).headers.get_list("set-cookie")
        session = cookies[0].partition(";")[0]
        statuses = [
            browser.send("GET", "/v1/me", headers={"Cookie": each}).status_code
            for each in (session.removeprefix("__Host-"), session)
        ]
    finally:
        stack.stop_others()
    assert statuses == [401, 200]
    started = api.get("/v1/audit", target=f"user/{name}")["items"][0]
    assert started["detail"]["address"] == "192.0.2.21"
    assert len(cookies) == 2
    for cookie in cookies:
        assert cookie.startswith("__Host-")
        assert {"Secure", "HttpOnly", "Path=/"} <= set(cookie.split("; "))


def test_the_session_says_what_its_user_may_do(api):
    user = api.account(grants=["automation:team-*:run", "project:*:write"])
    owned = api.automation(set_("a"), owner=user.name)
    rights = signed_in(api, user.name).get("/v1/session")["rights"]
    assert rights["automation"] == {
        "list": True,
        "create": False,
        "run": ["team-*", owned],
        "write": [owned],
    }
    assert rights["project"]["create"]
    assert rights["secret"] == {"list": False, "create": False, "run": [], "write": []}


def test_the_commands_set_a_password_and_print_a_link(api, stack):
    user = api.account()
    assert stack.cli("password", user.name, input=f"{PASSWORD}\r\n").returncode == 0
    as_user = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": user.key}
    assert stepwell("password", env=as_user, input=f"{PASSWORD}\n{OTHER}\n").returncode == 0
    assert Browser(api.url).sign_in(user.name, OTHER).is_signed_in
    token = stack.cli("sign-in-link", user.name).stdout.strip().partition("#token=")[2]
    assert Browser(api.url).try_sign_in(token=token).json()["account"]["name"] == user.name
