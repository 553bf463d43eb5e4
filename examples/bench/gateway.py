"""A made-up gateway on loopback. A POST is charged by model, and a GET answers as LiteLLM's /key/info does."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

ADDRESS = ("127.0.0.1", 4800)
CENTS = {"/example-large": 12, "/example-small": 3, "/example-cheat": 1}
charges = []


class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        charges.append(CENTS[self.path])
        self.do_GET()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"info": {"spend": sum(charges) / 100}}).encode())

    def log_message(self, *_):
        pass


server = HTTPServer(ADDRESS, Gateway)
print(f"The made-up gateway is on port {server.server_port}", flush=True)
server.serve_forever()
