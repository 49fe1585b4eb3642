import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from editor.driver import running
from editor.scenes import RED, disc, photo, run


@pytest.fixture(autouse=True)
def _a_photo(_in_empty_folder):
    photo("a.png", (disc(200, 150, 100), RED))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("missing.jpg", 1, "missing.jpg"),
        ("a.png notes.txt", 1, "notes.txt"),
        ("-", 1, "not pipes"),
        ("a.png --box 900,0,5,5", 1, "outside"),
        ("a.png -o notes.txt/results", 1, "not a folder"),
        ("a.png -o result.png", 2, "folder"),
        ("a.png --keep any", 2, "needs --montage"),
        ("a.png --montage", 2, "two or more"),
        ("a.png a.png --montage --matte", 2, "--matte"),
        ("a.png a.png --box 1,1,5,5", 2, "one photo"),
    ],
)
def test_bad_input_is_refused_before_serving(arguments, status, cause):
    Path("notes.txt").write_text("no picture")
    result = run(f"grabseg edit --no-browser {arguments}")
    assert result.exit_code == status and cause in result.stderr and not result.stdout


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(f"grabseg edit --no-browser a.png --port {port}")
    assert result.exit_code == 1 and f"port {port}: address already in use" in result.stderr


def test_it_listens_on_loopback_and_asks_before_dropping_unsaved_work():
    with running(["a.png"], ".") as (process, address):
        sockets = psutil.Process(process.pid).net_connections()
        assert {tuple(s.laddr) for s in sockets} == {("127.0.0.1", urlsplit(address).port)}
        mark = b'{"box": [80, 30, 240, 240]}', {"Content-Type": "application/json"}
        build_opener(ProxyHandler({})).open(Request(f"{address}documents/0/mark", *mark)).close()
        process.send_signal(signal.SIGINT)
        assert any("not saved: a" in line for line in process.stderr)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0 and not process.stderr.read()
