"""Exits with 0 if the bot on this machine is healthy and taking work. The image has no curl."""

import os
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ["PORT"]), timeout=5)
connection.request("GET", "/readyz")
response = connection.getresponse()
print(response.read().decode(), end="")
raise SystemExit(response.status != 200)
