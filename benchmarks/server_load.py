"""A server's throughput with one client and with sixteen, and the latency of short requests during a long one.

python benchmarks/server_load.py MODEL SOURCE_TEXT SRC TGT
"""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from libretranslatepy import LibreTranslateAPI

CLIENT_COUNTS = (1, 16)
REQUEST_COUNT = 160
LONG_REQUEST_CHARACTERS = 90_000


def measure_throughput(time_request: Callable[[str], float], lines: list[str]) -> None:
    time_request("\n".join(lines))  # fills the word caches, so that the first measurement has no disadvantage
    for client_count in CLIENT_COUNTS:
        start_time = time.monotonic()
        with ThreadPoolExecutor(client_count) as pool:
            list(pool.map(time_request, lines))
        print(f"{client_count} at once: {len(lines) / (time.monotonic() - start_time):.0f} lines a second")


def measure_latency(time_request: Callable[[str], float], lines: list[str]) -> None:
    latencies: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        long_request = pool.submit(time_request, "\n".join(lines)[:LONG_REQUEST_CHARACTERS])
        while not long_request.done():
            latencies.append(time_request(lines[len(latencies)]))
    print(
        f"In a request of {long_request.result():.1f} s, a line took {median(latencies):.2f} s; "
        f"at most {max(latencies):.2f}"
    )


def main(model: str, text_path: str, src_lang: str, tgt_lang: str) -> None:
    lines = Path(text_path).read_text("utf-8").splitlines()
    with subprocess.Popen(["hf-xlnmt", "serve", model, "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        client = LibreTranslateAPI(re.search(r"http://\S+", server.stdout.readline())[0])

        def time_request(text: str) -> float:
            start_time = time.monotonic()
            client.translate(text, src_lang, tgt_lang)
            return time.monotonic() - start_time

        try:
            measure_throughput(time_request, lines[:REQUEST_COUNT])
            measure_latency(time_request, lines)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
