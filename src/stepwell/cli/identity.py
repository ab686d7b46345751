"""Commands for secrets, API keys and signing in."""

import sys
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from stepwell.cli.executions import AsJson

if TYPE_CHECKING:
    from stepwell.client.http import Client

app = typer.Typer()
secret = typer.Typer(
    help="Set secrets, and rotate the key that encrypts them.", no_args_is_help=True
)
key = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(secret, name="secret")
app.add_typer(key, name="key")

Account = Annotated[str, typer.Argument(help="A user or service account.")]
RateLimit = Annotated[int | None, typer.Option(min=1, help="Requests a minute.")]
User = Annotated[str | None, typer.Argument(help="Left out, it is you.")]


def _client() -> "Client":
    from stepwell.client.http import Client

    return Client.from_environment()


def _ask(prompt: str, *, twice: bool = False) -> str:
    if sys.stdin.isatty():
        return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice))
    return _piped()


def _piped() -> str:
    """Read standard input, less what editors add: a byte order mark, and blank lines at the end."""
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        sys.exit("error: standard input is not UTF-8 text. Save the file as UTF-8.")
    if "\0" in text:
        sys.exit("error: standard input holds NUL characters, as UTF-16 does. Save it as UTF-8.")
    lines = text.split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    text = "\n".join(lines).removesuffix("\r")
    if text != text.rstrip():  # It may be meant, as in a password, so it is kept.
        print("warning: the input ends in a space, which is part of the value.", file=sys.stderr)
    return text


@secret.command("set")
def set_secret(name: str) -> None:
    """Set a secret from standard input, so that it stays out of the shell's history."""
    from stepwell.core.masking import SHORTEST_ANYWHERE

    value = _ask("Value")
    stored = _client().request("PUT", f"/v1/secrets/{quote(name, safe='')}", {"value": value})
    print(f"secret/{name} set, and owned by {stored['owner'] or 'nobody'}")
    if len(value.strip()) < SHORTEST_ANYWHERE:
        print(
            f"warning: a secret of under {SHORTEST_ANYWHERE} characters is masked only as a whole "
            "word, so it can show inside a longer one that code or a service makes of it.",
            file=sys.stderr,
        )


@secret.command()
def rotate_key() -> None:
    """Encrypt everything anew with the server's first key."""
    rotation = _client().request("POST", "/v1/encryption/rotate")
    print(f"Encrypted {rotation['reencrypted']} anew with key {rotation['keyId']}.")
    if rotation["remaining"]:
        sys.exit(f"error: {rotation['remaining']} are under a key that the server lacks.")


@key.command()
def create(
    account: Account,
    days: Annotated[
        int | None, typer.Option(min=1, max=36500, help="Days until it expires.")
    ] = None,
    description: str | None = None,
    rate_limit: RateLimit = None,
) -> None:
    """Print a new key. It is not shown again."""
    expires_at = days and (datetime.now(UTC) + timedelta(days)).isoformat()
    body = {"description": description, "expiresAt": expires_at, "rateLimit": rate_limit}
    print(_client().request("POST", _keys_of(account), body)["key"])


@key.command()
def limit(account: Account, key_id: str, rate_limit: RateLimit = None) -> None:
    """Set a key's rate limit, or with none lift it."""
    _client().request("PATCH", f"{_keys_of(account)}/{key_id}", {"rateLimit": rate_limit})


@key.command("list")
def list_keys(account: Account, as_json: AsJson = False) -> None:
    """List an account's keys."""
    from stepwell.cli.output import show_list

    show_list(
        _client().each(_keys_of(account)),
        ("id", "prefix", "description", "expiresAt", "revokedAt"),
        as_json,
    )


@key.command()
def revoke(account: Account, key_id: str) -> None:
    """Revoke a key, by the id that `list` shows."""
    _client().request("DELETE", f"{_keys_of(account)}/{quote(key_id, safe='')}")
    print(f"key {key_id} revoked")


@app.command()
def password(user: User = None) -> None:
    """Set a user's password from standard input. To change your own, type the current one first."""
    client = _client()
    me = client.get("/v1/me")
    user, current = user or me["name"], None
    needs_current = user == me["name"] and "INSTANCE_ADMIN" not in me["roles"]
    if needs_current and not sys.stdin.isatty():
        first_line, _, new = _piped().partition("\n")
        current = first_line.removesuffix("\r")
    else:
        current = _ask("Current password") if needs_current else None
        new = _ask("New password", twice=True)
    body = {"password": new, "currentPassword": current}
    client.request("PUT", f"{_account(user)}/password", body)
    print(f"user/{user} has a new password, and is signed out everywhere")


@app.command()
def sign_in_link(user: User = None) -> None:
    """Print a link that signs a user in to the console, once, within an hour."""
    client = _client()
    user = user or client.get("/v1/me")["name"]
    print(client.request("POST", f"{_account(user)}/sign-in-links")["url"])


def _account(name: str) -> str:
    return f"/v1/accounts/{quote(name, safe='')}"


def _keys_of(account: str) -> str:
    return f"{_account(account)}/keys"
