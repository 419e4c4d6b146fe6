"""A slow service that knows nothing of Raincheck: POST /xz?level=9 answers with the body, compressed."""

import lzma
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Compressor(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        level = dict(parse_qsl(url.query)).get("level", "6")
        if url.path != "/xz":
            self.answer(404, "text/plain", b"Post to /xz.\n")
        elif level not in list("0123456789"):
            self.answer(400, "text/plain", b"The level is from 0 to 9.\n")
        else:
            self.answer(200, "application/x-xz", lzma.compress(body, preset=int(level)))

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Compressor)
print(f"serving http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
