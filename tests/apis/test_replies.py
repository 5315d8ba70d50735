"""Only data is taken as data, only passing faults are retried, and credentials go nowhere else."""

import gzip
import logging
from base64 import b64encode
from datetime import timedelta

import httpx
import pytest
from support.fake_server import Answer

from daygate.errors import ConfigError, Fault
from daygate.retry import TryLater

ROWS = [{"id": 1}]


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        (Answer(b"<!doctype html><html>Sign in</html>"), "perhaps a login page"),
        (Answer(b""), "not JSON"),
        (Answer(b'{"data": [{"id": 1}'), "not JSON"),
        (Answer(b"[" * 100_000), "not JSON"),
        (Answer(None), "no list of records"),
        (Answer({"message": "Session expired"}), "Session expired"),
        (Answer({"result": {"items": []}}), 'Set `records` to "result.items"'),
        (Answer({"data": [], "errors": [{"message": "Shard down"}]}), "Shard down"),
        (Answer({"data": None, "success": False}), "an error in place of"),
        (Answer({"data": [1, 2]}), "not all objects"),
        (Answer({"data": []}, 202), "202 Accepted"),
        (Answer({"error": "Bad key"}, 401), r'401 Unauthorized \("Bad key"\). Check the credentials'),
        (Answer({"message": "Daily limit reached"}, 429), "daily quota is spent"),
        (Answer(status=302, headers={"Location": "/"}), "in a circle"),
        (Answer(gzip.compress(b" " * 2_000_000), headers={"Content-Encoding": "gzip"}), "more than 1MB"),
        (Answer(b"x", headers={"Content-Encoding": "gzip, gzip"}), "not asked for"),
    ],
)
def test_what_is_not_data_fails_at_once(serve, read, context, answer, sentence):
    with pytest.raises(Fault, match=sentence):
        read(url=serve(lambda _: answer).url, records="data", max_reply="1MB")
    assert context.retrier.retries == 0


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("Tue, 02 Mar 2027 07:15:09 GMT", 9),
        ("Tuesday, 02-Mar-27 07:15:09 GMT", 9),
        ("Tue Mar  2 07:15:09 2027", 9),
        ("Mon, 01 Mar 2027 07:15:09 GMT", 1),
        ("soon", 2),
        ("-5", 2),
    ],
)
def test_retry_after_is_obeyed(serve, read, context, header, seconds):
    api, start = serve(lambda _: ROWS), context.clock.now()
    api.fail_next(Answer(status=429, headers={"Retry-After": header}))
    assert read(url=api.url) == ROWS
    assert context.clock.now() - start == timedelta(seconds=seconds)


@pytest.mark.parametrize(("header", "error"), [("90", TryLater), ("86400", Fault), ("9" * 400, Fault)])
def test_a_long_wait_is_not_slept_through(serve, read, context, header, error):
    start = context.clock.now()
    with pytest.raises(error, match="asked for a wait"):
        read(url=serve(lambda _: Answer(status=429, headers={"Retry-After": header})).url)
    assert context.clock.now() == start


def test_bearer_and_basic_logins(serve, read):
    api = serve(lambda _: ROWS)
    read(url=api.url, token="bearer-31337\n")
    read(url=api.url, username="ann", password="pässword-1")
    read(url=api.url.replace("://", "://ann:p%C3%A4ssword-1@"))
    basic = "Basic " + b64encode("ann:pässword-1".encode()).decode()
    assert [r.headers["Authorization"] for r in api.requests] == ["Bearer bearer-31337", basic, basic]


@pytest.mark.parametrize("way", ["link", "body", "redirect"])
def test_another_origin_is_never_contacted(serve, read, way):
    other = serve(lambda _: {"data": ROWS})
    answer = {
        "link": Answer({"data": ROWS}, headers={"Link": f'<{other.url}>; rel="next"'}),
        "body": Answer({"data": ROWS, "next": other.url.removeprefix("http:")}),
        "redirect": Answer(status=307, headers={"Location": other.url}),
    }[way]
    paging = {"next_url": "next"} if way == "body" else {}
    with pytest.raises(Fault, match="another site"):
        read(url=serve(lambda _: answer).url, token="bearer-31337", records="data", paging="link", **paging)
    assert other.requests == []


def test_a_redirect_on_the_same_origin_keeps_the_login(serve, read):
    api = serve(lambda _: ROWS)
    api.fail_next(Answer(status=301, headers={"Location": "/v2"}))
    assert read(url=api.url, headers={"X-Api-Key": "typed-key-8841"}) == ROWS
    assert (api.requests[1].path, api.requests[1].headers["X-Api-Key"]) == ("/v2", "typed-key-8841")


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize("padding", [0, 290])
def test_secrets_that_an_api_echoes_reach_no_message_or_log(serve, read, caplog, status, padding):
    def echo(request):
        sent = f"{request.query['api_key']} {request.headers['X-Auth']} {request.headers['Authorization']}"
        return Answer({"error": "." * padding + sent}, status, {"X-Echo": sent})

    with caplog.at_level(logging.DEBUG), pytest.raises(Fault) as raised:
        read(
            url=serve(echo).url + "?api_key=PLANTED%2Fin-the-url",
            headers={"X-Auth": "Token PLANTED-in-a-header"},
            username="PLANTED",
            password="PLANTED-password",
        )
    for planted in ("PLANT", b64encode(b"PLANTED").decode()[:8]):
        assert planted not in str(raised.value) + caplog.text


def test_other_users_of_httpx_keep_their_log(serve, read, caplog):
    api = serve(lambda _: ROWS)
    with caplog.at_level(logging.INFO):
        read(url=api.url)
        httpx.get(api.url)
    assert len(caplog.records) == 1


def test_check_asks_for_one_page_and_does_not_retry(serve, source):
    api = serve(lambda _: ROWS)
    source(url=api.url, paging="page").check()
    api.fail_next(Answer(status=503))
    with pytest.raises(Fault, match="503"):
        source(url=api.url).check()
    assert len(api.requests) == 2


@pytest.mark.parametrize(
    ("keys", "sentence"),
    [
        ({"url": "api.example.com/things"}, "starting with https://"),
        ({"url": "https://example.com:port/"}, "starting with https://"),
        ({"headers": {"X-Key": "a\r\nHost: b"}}, "cannot hold a line break"),
        ({"headers": {"X-Key:": "a"}}, "not a header's name"),
        ({"token": "abcdefgh1", "headers": {"authorization": "x"}}, "one way to log in"),
        ({"next_cursor": "next"}, 'needs paging = "cursor"'),
        ({"max_pages": 0}, "more than zero"),
    ],
)
def test_wrong_keys_are_named(source, keys, sentence):
    with pytest.raises(ConfigError, match=sentence):
        source(**{"url": "https://example.com/"} | keys)
