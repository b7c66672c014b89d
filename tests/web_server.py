"""Serves the working directory on loopback, by ranges and without listings, and prints its port.

GDAL holds the GIL while it opens a URL, so this runs as a process of its own. Files steer it: `busy` holds
the number of requests to refuse with 503, and `token` a text that each request must hold. `sent` logs sizes.
"""

import http.server
import re
import threading
from pathlib import Path

lock = threading.RLock()


class Ranges(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, busy, token = Path(self.path.split("?")[0].lstrip("/")), Path("busy"), Path("token")
        with lock:
            if busy.exists() and (left := int(busy.read_text())):
                busy.write_text(str(left - 1))
                return self.reply(503)
        if token.exists() and token.read_text() not in f"{self.path}{self.headers}":
            return self.reply(403)
        if ".." in path.parts or not path.is_file():
            return self.reply(404)
        whole = path.read_bytes()
        if not (wanted := re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.reply(200, whole)
        first = int(wanted[1])
        body = whole[first : int(wanted[2]) + 1]
        return self.reply(206, body, f"bytes {first}-{first + len(body) - 1}/{len(whole)}")

    do_HEAD = do_GET

    def reply(self, status, body=b"", span=None):
        self.send_response(status)
        if span:
            self.send_header("Content-Range", span)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            with lock, Path("sent").open("a") as log:
                print(len(body), file=log)
            self.wfile.write(body)


if __name__ == "__main__":
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
    print(server.server_port, flush=True)
    server.serve_forever()
