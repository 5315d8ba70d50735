"""Certificates are checked, and a silent server is not waited for for ever."""

import ssl
import threading
from datetime import UTC, datetime
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.fake_server import FakeServer

from daygate.connectors import http
from daygate.errors import Fault, Transient


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    years = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2120))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "server.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    yield tmp_path / "server.pem"
    http._trusted.cache_clear()


def test_an_unknown_certificate_is_refused_until_it_is_trusted(
    serve, read, context, certificate, monkeypatch
):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    api = FakeServer(lambda _: [{"id": 1}])
    api.use_tls(tls)
    serve(api)

    with pytest.raises(Fault, match="not trusted"):
        read(url=api.url, token="bearer-31337")
    assert (api.requests, context.retrier.retries) == ([], 0)

    http._trusted.cache_clear()
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert read(url=api.url) == [{"id": 1}]


def test_silence_is_a_passing_fault(serve, source):
    released = threading.Event()
    with pytest.raises(Transient, match="did not answer within"):
        source(url=serve(lambda _: released.wait(30)).url, timeout="50ms").check()
    released.set()
