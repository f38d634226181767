"""Sentences a second from `mt serve`, for one client and for 32.

Each answer is compared with what the same model gives for that line without a server.
"""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import mt
from scripts.benchmarks.measuring import MT, print_table


def serving(bench):
    model, (lines, _) = bench.run("multi30k", 100).model, bench.texts("multi30k", "test")
    translator = mt.Translator.load(model)
    expected, (source, target) = translator.translate(lines), translator.metadata.directions[0]
    server = subprocess.Popen([*MT, "serve", model, "--port", "0", "--threads", "1"], stderr=subprocess.PIPE, text=True)
    port = int(re.search(r":(\d+)$", server.stderr.readline())[1])

    def client(numbers):
        connection, right = HTTPConnection("127.0.0.1", port), 0
        for number in numbers:
            body = json.dumps({"q": lines[number % len(lines)], "source": source, "target": target}).encode()
            connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
            right += json.load(connection.getresponse()).get("translatedText") == expected[number % len(lines)]
        return right

    rows = []
    try:
        for clients, requests in ((1, 500), (32, 10_000)):
            start = time.monotonic()
            with ThreadPoolExecutor(clients) as pool:
                right = sum(pool.map(client, [range(first, requests, clients) for first in range(clients)]))
            rows.append([clients, f"{requests:,}", f"{right:,}", f"{requests / (time.monotonic() - start):.0f}"])
    finally:
        server.terminate()
    print_table(["Clients", "Requests", "Right answers", "Sentences/s"], rows)
