"""Finds the commonest words in some texts, as a service for http(). It answers in lines, to report progress."""

import json
import re
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Words(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["texts"]
        self.send_response(200)
        self.send_header("Content-Type", "application/x-ndjson")
        self.end_headers()

        counts = Counter()
        for done, text in enumerate(texts, 1):
            counts.update(re.findall(r"\w+", text.lower()))
            self.say(progress={"done": done, "total": len(texts)})
        if counts:
            self.say(result={"commonest": counts.most_common(3)})
        else:
            self.say(error={"code": "no_words", "message": "The texts have no words in them."})

    def say(self, **message):
        # After a cancel or a timeout the connection is closed, so this raises and the work ends.
        self.wfile.write(json.dumps(message).encode() + b"\n")


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Words)
print(f"serving http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
