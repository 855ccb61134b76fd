"""Plays ngrok, cloudflared or tailscale, by the name it is run under, and forwards real traffic.

Its folder is its world. A file named for a public host holds the port that serves it, as DNS would.
A file `says` makes it print that and hang, and `origin` is what a dashboard would hold.
"""

import json
import os
import socket
import sys
import threading
from pathlib import Path

FOLDER, ARGUMENTS = Path(sys.argv[0]).parent, sys.argv[1:]


def say(line):
    print(line, flush=True)


def pump(source, sink):
    while data := source.recv(65536):
        sink.sendall(data)
    sink.shutdown(socket.SHUT_WR)


def publish(url, local_url):
    edge = socket.create_server(("127.0.0.1", 0))
    (FOLDER / url.removeprefix("https://")).write_text(str(edge.getsockname()[1]))

    def forward():
        while True:
            outer, _ = edge.accept()
            inner = socket.create_connection(("127.0.0.1", int(local_url.rpartition(":")[2])))
            for ends in (outer, inner), (inner, outer):
                threading.Thread(target=pump, args=ends).start()

    threading.Thread(target=forward).start()
    return url


def ngrok():
    assert ARGUMENTS[:5] == ["start", "--none", "--log", "stdout", "--config"]
    assert Path(ARGUMENTS[5]).is_file()
    assert os.environ["NGROK_AUTHTOKEN"]
    api = socket.create_server(("127.0.0.1", 0))
    say(f'lvl=info msg="starting web service" obj=web addr=127.0.0.1:{api.getsockname()[1]}')
    say('lvl=info msg="client session established"')
    say('lvl=info msg="tunnel session started"')
    with api.accept()[0] as client, client.makefile("rb") as request:
        assert request.readline().startswith(b"POST /api/endpoints ")
        headers = dict(line.lower().split(b":", 1) for line in iter(request.readline, b"\r\n"))
        endpoint = json.loads(request.read(int(headers[b"content-length"])))
        url = endpoint.get("url", "https://assigned.ngrok.test")
        if "taken" in url:
            client.sendall(b"HTTP/1.0 502 Bad Gateway\r\n\r\nThe endpoint is already online")
        else:
            body = json.dumps({"url": publish(url, endpoint["upstream"]["url"])})
            client.sendall(f"HTTP/1.0 201 Created\r\n\r\n{body}".encode())


def cloudflared():
    assert ARGUMENTS[0] == "tunnel"
    if ARGUMENTS[-1] == "run":
        assert os.environ["TUNNEL_TOKEN"]
        publish("https://named.example.test", (FOLDER / "origin").read_text())
    else:
        assert ARGUMENTS[-2] == "--url"
        say("INF " + "long " * 30_000)
        say('ERR Post "https://api.trycloudflare.com/tunnel": trying again')
        say(f"INF |  {publish(f'https://run-{os.getpid()}.trycloudflare.com', ARGUMENTS[-1])}  |")
    say("INF Registered tunnel connection connIndex=0")


def tailscale():
    command, local_url = ARGUMENTS
    assert command == "funnel"
    url = publish("https://node.tailnet.test", local_url)
    say(f"Available on the internet:\n\n{url}/\n|-- proxy {local_url}")


(FOLDER / "started").write_text(json.dumps({"arguments": ARGUMENTS, "environ": dict(os.environ)}))
if (FOLDER / "says").exists():
    say((FOLDER / "says").read_text())
else:
    globals()[Path(sys.argv[0]).name]()
threading.Event().wait()
