"""The portal's port: closed until asked for, on loopback, and for the owner's token alone."""

import gzip
import socket
import stat

import pytest
import wire
from harness import kill, wait_until
from port import Port, listening
from sweeps import native, start

LOOPBACK = "0100007F"
READS = [
    "/",
    "/v1/overview",
    "/v1/live",
    "/v1/jobs",
    "/v1/jobs/1",
    "/v1/jobs/1/log",
    "/v1/nothing",
    "/metrics",
]


@pytest.fixture
def port(herd):
    herd.until_logged(herd.submit("sh", "-c", f"echo private; {herd.gate().shell}"), "private")
    return Port(herd)


def is_refused(number):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", number)) != 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_queues_and_sweeps_open_no_port_and_the_portal_only_one_on_loopback(herd):
    herd("run", "true")
    herd("wait", start(herd, native(herd, run_cap=2)))
    assert listening(herd) == []
    port = Port(herd)
    assert listening(herd) == [(LOOPBACK, port.number)]
    assert herd("portal").stdout == port.link + "\n"


def test_without_the_token_nothing_can_be_read_or_changed(herd, port):
    for given in (None, "Bearer", "Bearer " + port.token[:-1], "Bearer " + "0" * 32, "Basic " + port.token):
        for path in READS:
            with port.send(path, Authorization=given) as response:
                assert response.status == 401
                assert b"gpuherd portal" in response.read()
        for action in ("cancel", "retry", "pause", "resume", "set"):
            assert port.status(f"/v1/{action}", "POST", {"ids": [1]}, Authorization=given) == 401
    assert port.status("/?token=", Authorization=None) == 401
    assert herd.show(1)["state"] == "running"

    assert port.send("/v1/jobs/1/log").read() == b"private\n"
    assert port.status("/v1/cancel", "POST", {"ids": [1]}) == 200
    herd.until(1, "cancelled")


def test_the_links_cookie_opens_the_page_and_no_data(port):
    with port.send(f"/?token={port.token}", Authorization=None) as response:
        cookie, *attributes = response.headers["Set-Cookie"].split("; ")
        assert (response.status, port.token.encode() in response.read()) == (200, False)
    assert "HttpOnly" in attributes and port.token not in cookie
    assert port.status("/", Authorization=None, Cookie=f"other=1; {cookie}") == 200
    assert port.status("/v1/jobs/1", Authorization=None, Cookie=cookie) == 401
    assert port.status("/", Authorization=None, Cookie=cookie[:-1]) == 401


def test_the_page_is_small_and_has_a_strict_policy(port):
    plain, packed = port.send("/"), port.send("/", Accept_Encoding="gzip, br")
    bundle = packed.read()
    assert gzip.decompress(bundle) == plain.read()
    assert len(bundle) < 150 * 1024
    for response in (plain, port.send("/v1/jobs/1/log"), port.send("/", Authorization=None)):
        with response:
            policy = response.headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert (response.headers["X-Content-Type-Options"], response.headers["Cache-Control"]) == (
            "nosniff",
            "no-store",
        )


def test_only_loopbacks_names_and_allowed_ones_are_answered_on_any_port(herd, port):
    for host in ("localhost:1", "LOCALHOST", "127.0.0.1:9999", "[::1]:8080", "[::1]"):
        assert port.status("/v1/jobs", Host=host) == 200
    for host in ("rebound.example", "localhost.example:80", "127.0.0.1.example", "", "hub.example"):
        assert port.status("/v1/jobs", Host=host) == port.status("/", Host=host) == 403
    assert Port(herd, "--allow-host", "Hub.example").link == port.link
    assert port.status("/v1/jobs", Host="hub.example:443", Origin="https://hub.example:443") == 200
    assert "no scheme or port" in herd("portal", "--allow-host", "https://hub.example", status=2).stderr


def test_other_sites_pages_are_refused_even_with_the_token(herd, port):
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1"):
        assert port.status("/v1/cancel", "POST", {"ids": [1]}, Origin=origin) == 403
        assert port.status("/v1/jobs", Origin=origin, Sec_Fetch_Site="same-site") == 403
    assert herd.show(1)["state"] == "running"
    assert port.status("/v1/jobs", Host="localhost:7", Origin="http://localhost:7") == 200
    assert port.status("/v1/jobs", Origin="https://proxy.example", Sec_Fetch_Site="same-origin") == 200


def test_a_prefix_that_a_proxy_leaves_in_is_ignored(port):
    assert port.get("/user/ada/proxy/v1/jobs/1")["id"] == 1
    assert port.send("/user/ada/proxy").headers["Content-Type"].startswith("text/html")


def test_the_token_starts_no_new_command(herd, port):
    assert port.status("/v1/jobs", "POST", wire.submission(herd, ["true"])) == 403
    for route in ("sweeps", "jobs/1/replay", "jobs/1/script", "portal"):
        assert port.status(f"/v1/{route}", "POST", {}) == 403
    assert port.status("/v1/set", "POST", {"ids": ["s1"], "options": {}, "spec": {}}) == 403
    assert port.status("/v1/daemon", "DELETE") == port.status("/v1/portal", "DELETE") == 403
    assert len(herd.json("ls", "--all")) == 1


def test_stop_closes_the_port_and_its_streams_and_voids_the_token(herd, port):
    token_file = herd.state / "portal.token"
    assert (token_file.read_text(), stat.S_IMODE(token_file.stat().st_mode)) == (port.token, 0o600)
    with port.send("/v1/live") as stream:
        assert herd.json("portal", "--stop") == {"was_open": True}
        stream.read()
    assert is_refused(port.number) and not token_file.exists()
    assert "not open" in herd("portal", "--stop").stdout
    again = Port(herd, "--port", port.number)
    assert (again.number, again.status("/"), port.status("/")) == (port.number, 200, 401)


def test_the_port_ends_with_the_daemon_though_its_jobs_go_on(herd, port):
    gate = herd.gate()
    herd.until(herd.submit(*gate.command), "running")
    kill(herd.daemon_pid())
    wait_until(lambda: is_refused(port.number))  # Its other threads can outlast the first.
    assert "not open" in herd("portal", "--stop").stdout and herd.daemon_pid() is None
    assert (herd.show(2)["state"], listening(herd)) == ("running", [])


def test_another_port_moves_the_portal_and_a_taken_one_leaves_it(herd, port):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = herd("portal", "--port", taken.getsockname()[1], status=1).stderr
    assert "already in use" in said and "--port" in said
    assert "65535" in herd("portal", "--port", 65536, status=2).stderr
    assert port.status("/") == 200
    moved = Port(herd, "--port", free_port())
    assert listening(herd) == [(LOOPBACK, moved.number)] and moved.token != port.token


def test_a_strangers_large_body_is_refused_before_it_is_sent(port):
    assert port.status("/v1/cancel", "POST", Authorization=None, Content_Length=1 << 20) == 413
