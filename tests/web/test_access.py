"""Who gets to see the page. Every server here listens on loopback."""

import re
import socket
import subprocess
from contextlib import closing

import httpx
import pytest
from support.pages import text_of, visiting
from support.projects import COMMAND

from daygate.errors import UsageError
from daygate.web import serving_page

TOKEN = "correct horse é"
ADDRESSES = ["/", "/reports/daily", "/downloads/2027-03-01/daily", "/simulate", "/nowhere"]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8765", "127.0.0.1:80", "[::1]:8765"])
def test_loopback_names_are_answered(visitor, host):
    assert visitor.get("/", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.example", "[", ""])
def test_any_other_host_header_sees_nothing_of_the_project(visitor, host):
    for address in ADDRESSES:
        text = text_of(visitor.get(address, headers={"Host": host}), 403)
        assert "answers only to localhost" in text
        assert "Daily" not in text


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "reports.example"])
@pytest.mark.parametrize("token", [None, ""])
def test_another_address_without_a_token_is_refused_before_any_socket_is_made(week, monkeypatch, host, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It tried to listen."))

    with (
        pytest.raises(UsageError, match="needs a token"),
        serving_page(lambda: week.project.config, week.clock, host, 0, token),
    ):
        pass


def test_without_the_token_every_address_asks_for_it(week):
    with visiting(week, TOKEN) as client:
        for address in ADDRESSES:
            assert "Daily" not in text_of(client.get(address), 401)
        assert "That is not the token" in text_of(client.get("/", params={"token": TOKEN[:-1]}), 401)
        assert client.get("/", params={"token": ""}).status_code == 401
        assert client.get("/", headers={"Cookie": f"daygate-{client.base_url.port}=x"}).status_code == 401
        assert not client.cookies


def test_the_token_is_needed_once_and_then_leaves_the_address(week):
    with visiting(week, TOKEN) as client:
        reply = client.get("/reports/daily", params={"token": TOKEN, "page": 1})

        assert reply.headers["location"] == "/reports/daily?page=1"
        assert "HttpOnly" in reply.headers["set-cookie"]
        assert "horse" not in reply.headers["set-cookie"]
        assert "Tie-out" in text_of(client.get("/reports/daily"))


def test_a_program_can_send_the_token_as_a_header_under_any_host_name(week):
    with visiting(week, "plain-token") as client:
        headers = {"Authorization": "Bearer plain-token", "Host": "reports.example"}
        assert client.get("/", headers=headers).status_code == 200


def test_pages_allow_nothing_from_elsewhere_and_take_no_changes(visitor):
    for reply in (visitor.get("/"), visitor.get("/nowhere")):
        assert reply.headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in reply.headers["content-security-policy"]
        assert reply.headers["cache-control"] == "no-store"
    assert {visitor.request(method, "/").status_code for method in ("POST", "PUT", "DELETE")} == {405}


def test_a_port_in_use_is_a_clear_error(workspace):
    workspace.configure("")
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        port = taken.getsockname()[1]
        done = workspace.cli("serve", "--port", port)

    assert done.returncode == 1
    assert f"Port {port} is in use" in done.stderr


def test_serve_prints_the_address_of_a_page_that_answers(workspace):
    workspace.configure("")
    arguments = [*COMMAND, "serve", "--port", "0"]
    with subprocess.Popen(arguments, cwd=workspace.root, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            assert "Nothing has run yet" in text_of(httpx.get(address, trust_env=False, timeout=60))
        finally:
            server.terminate()
