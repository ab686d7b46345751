"""The HTTP API as a browser uses it: with cookies, and no key."""

import httpx

from tests.support.api import TLS, Api

PASSWORD = "a long enough pass phrase"


class Browser(Api):
    def __init__(self, url, address=None):
        """`address` is what a proxy on this machine says that the visitor's is."""
        headers = {"X-Forwarded-For": address} if address else {}
        self.url = url
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=60, trust_env=False, verify=TLS
        )

    def try_sign_in(self, **body):
        response = self.send("POST", "/v1/session", body)
        if response.is_success:
            self.http.headers["X-CSRF-Token"] = response.json()["csrfToken"]
        return response

    def sign_in(self, name, password=PASSWORD):
        response = self.try_sign_in(name=name, password=password)
        assert response.is_success, response.text
        return self

    @property
    def is_signed_in(self):
        return {200: True, 401: False}[self.send("GET", "/v1/session").status_code]


def user_with_password(api, password=PASSWORD, **fields):
    user = api.account(**fields)
    response = api.send("PUT", f"/v1/accounts/{user.name}/password", {"password": password})
    assert response.status_code == 204, response.text
    return user


def signed_in(api, name):
    browser = Browser(api.url)
    token = api.ok("POST", f"/v1/accounts/{name}/sign-in-links")["token"]
    assert browser.try_sign_in(token=token).is_success
    return browser
