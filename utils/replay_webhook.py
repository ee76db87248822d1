"""Sign a saved delivery with GITHUB_WEBHOOK_SECRET and send it: python -m utils.replay_webhook delivery.json"""

import argparse
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from caretaker.domain.errors import describe
from caretaker.server.webhook import sign


def replay(url: str, event: str, body: bytes, secret: str) -> tuple[int, str]:
    headers = {"Content-Type": "application/json", "X-GitHub-Event": event, "X-Hub-Signature-256": sign(secret, body)}
    try:
        with urlopen(Request(url, body, headers), timeout=30) as response:
            return response.status, response.read().decode()
    except HTTPError as refusal:
        return refusal.code, refusal.read().decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("delivery", type=Path)
    parser.add_argument("--event", default="issues")
    parser.add_argument("--url", default="http://127.0.0.1:8080/webhook")
    options = parser.parse_args()
    if not (secret := os.environ.get("GITHUB_WEBHOOK_SECRET", "").strip()):
        sys.exit("error: GITHUB_WEBHOOK_SECRET is not set. Give it the server's secret.")
    try:
        status, answer = replay(options.url, options.event, options.delivery.read_bytes(), secret)
    except OSError as error:
        sys.exit(f"error: {describe(error)}")
    print(status, answer)
    sys.exit(status >= 400)
