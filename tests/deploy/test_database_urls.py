"""Database URLs as providers hand them out, against a real server."""

import asyncio
import datetime
import socket
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stepwell.core.errors import SetupError, Unavailable
from stepwell.db.connecting import Connector
from stepwell.db.startup import check_connection
from stepwell.db.url import DatabaseUrl, Host
from tests.support.pgbouncer import pgbouncer


@pytest.fixture
def url(stack):
    return stack.server_env["STEPWELL_DATABASE_URL"]


def in_session(url, use):
    async def run():
        await check_connection(connector := Connector(url))
        sql = await connector.session()
        try:
            return await use(sql)
        finally:
            sql.terminate()

    return asyncio.run(run())


def shown(url, setting):
    return in_session(url, lambda sql: sql.fetchval(f"SHOW {setting}"))


@pytest.mark.parametrize(
    ("query", "setting", "value"),
    [
        ("", "application_name", "stepwell"),
        ("application_name=a%20b&fallback_application_name=c", "application_name", "a b"),
        ("options=-c%20work_mem%3D7MB", "work_mem", "7MB"),
        ("search_path=public,pg_catalog", "search_path", "public,pg_catalog"),
        (
            "sslmode=prefer&channel_binding=prefer&gssencmode=disable&connect_timeout=15&sslsni=1"
            "&keepalives=1&target_session_attrs=read-write&load_balance_hosts=disable",
            "idle_in_transaction_session_timeout",
            "8s",
        ),
    ],
)
def test_parameters_reach_the_driver_or_the_server(url, query, setting, value):
    assert shown(f"{url}?{query}", setting) == value


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="Only Linux has them all.")
@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("", [1, 10, 5, 4, 30_000]),
        ("keepalives=0&tcp_user_timeout=900", [0, 10, 5, 4, 900]),
        ("keepalives_idle=60&keepalives_interval=7&keepalives_count=2", [1, 60, 7, 2, 30_000]),
    ],
)
def test_keepalives_are_on_by_default_and_follow_the_url(url, query, options):
    async def read(sql):
        stream = sql._transport.get_extra_info("socket")
        tcp = ("KEEPIDLE", "KEEPINTVL", "KEEPCNT", "USER_TIMEOUT")
        return [
            stream.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE),
            *(stream.getsockopt(socket.IPPROTO_TCP, getattr(socket, f"TCP_{n}")) for n in tcp),
        ]

    assert in_session(f"{url}?{query}", read) == options


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("gssencmode=require", "has gssencmode, which Stepwell cannot keep to"),
        ("require_auth=scram-sha-256", "has require_auth"),
        ("channel_binding=yes", "Write disable, prefer or require"),
        ("connect_timeout=soon", "wrong connect_timeout"),
        ("keepalives_count=99999", "wrong keepalives_count"),
        ("sslmode=strict", "`sslmode` parameter must be one of"),
        ("sslmode=require", "rejected SSL upgrade"),
        ("ssl=true", "rejected SSL upgrade"),
        ("sslmode=disable&channel_binding=require", "rejected SSL upgrade. For channel_binding"),
        ("sslmode=verify-full&sslrootcert=/missing.pem", "needs the file /missing.pem"),
        ("conect_timeout=5", 'unrecognized configuration parameter "conect_timeout"'),
    ],
)
def test_what_cannot_be_kept_to_is_refused(url, query, words):
    with pytest.raises(SetupError, match=words):
        asyncio.run(check_connection(Connector(f"{url}?{query}")))


@pytest.mark.parametrize(
    ("rest", "hosts"),
    [
        ("u:p@a,b:6432,[::1]:7/db", [("a", None), ("b", 6432), ("::1", 7)]),
        ("u@/db?host=a,b&port=1,2", [("a", 1), ("b", 2)]),
        ("a,[::1]/db?port=9", [("a", 9), ("::1", 9)]),
        ("%2Frun%2Fpg/db", [("/run/pg", None)]),
        ("u@/db?host=/cloudsql/project:region:name", [("/cloudsql/project:region:name", None)]),
        ("/db", [(None, None)]),
    ],
)
def test_hosts_are_read_wherever_libpq_takes_them(rest, hosts):
    assert DatabaseUrl.parse(f"postgresql://{rest}").hosts == [Host(*each) for each in hosts]


def test_a_silent_host_is_passed_over_and_then_tried_last(url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        both = url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},") + "?connect_timeout=1"
        assert shown(both, "transaction_read_only") == "off"
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_among_several_hosts_one_that_is_read_only_is_not_taken(url):
    read_only = "?options=-c%20default_transaction_read_only%3Don"
    assert shown(url + read_only, "transaction_read_only") == "on"
    twice = url.replace("@", f"@{url.partition('@')[2].partition('/')[0]},")
    with pytest.raises(Unavailable, match="None of the hosts match"):
        shown(twice + read_only, "transaction_read_only")


def write_certificate(folder, name):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string("CN=database"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.SubjectAlternativeName([name]), critical=False)
    pem, file = serialization.Encoding.PEM, folder / "server.pem"
    file.write_bytes(
        certificate.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return file


TLS = [
    "client_tls_sslmode = require",
    "client_tls_cert_file = server.pem",
    "client_tls_key_file = server.pem",
]


def test_channel_binding_connects_only_to_a_server_that_is_trusted(url, tmp_path, monkeypatch):
    file = write_certificate(tmp_path, x509.IPAddress(ip_address("127.0.0.1")))
    with pgbouncer(url, tmp_path, TLS) as urls:
        encrypted = f"{urls['session']}?sslmode=require"
        bound = f"{encrypted}&channel_binding=require"
        assert shown(encrypted, "application_name") == "stepwell"
        with pytest.raises(SetupError, match=r"certificate verify failed.* as sslrootcert"):
            shown(bound, "application_name")
        assert shown(f"{bound}&sslrootcert={file}", "application_name") == "stepwell"
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert shown(bound, "application_name") == "stepwell"


def test_the_systems_authorities_are_trusted_only_for_the_right_name(url, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(write_certificate(tmp_path, x509.DNSName("a.test"))))
    with pgbouncer(url, tmp_path, TLS) as urls, pytest.raises(SetupError, match="mismatch"):
        shown(f"{urls['session']}?sslmode=require&sslrootcert=system", "application_name")
