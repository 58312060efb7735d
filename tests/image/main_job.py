"""Run inside the image by `check.sh`: start it as its own configuration says, and use it as a site would."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import Request, urlopen

CONFIG = json.loads(os.environ["IMAGE"])["Docker"]["config"]
KEYS = {"NEXTPICK_API_KEY": "api", "NEXTPICK_ADMIN_KEY": "admin"}
PATIENCE = 1800  # seconds; the first start and the first retrain compile their kernels


@contextmanager
def service() -> Iterator[None]:
    with subprocess.Popen([*CONFIG["Entrypoint"], *CONFIG["Cmd"]], env=os.environ | KEYS) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while subprocess.run(CONFIG["Healthcheck"]["Test"][1:], stderr=subprocess.DEVNULL).returncode:
                assert process.poll() is None and time.monotonic() < deadline, "it never became healthy"
                time.sleep(3)
            yield
        finally:
            process.terminate()
    assert process.returncode in (0, -15), f"SIGTERM ended it with {process.returncode}"


def call(path: str, body: object = None) -> bytes:
    headers = {"Authorization": "Bearer admin", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(f"http://127.0.0.1:8000{path}", data, headers), timeout=PATIENCE) as reply:
        return reply.read()


def answers() -> tuple[str, list[str], float]:
    """Return the live version, and user 0's top three and predicted rating for an item of their own kind."""
    listed = json.loads(call("/users/0/recommendations?n=3"))
    rating = json.loads(call("/predict?user_id=0&item_id=6"))["rating"]
    return listed["model_version"], [entry["item_id"] for entry in listed["items"]], rating


assert os.getuid() != 0, "it runs as root"
with service():
    # Even users like even items, and odd users odd ones. Each has rated two thirds of the items.
    pairs = [(user, item) for user in range(60) for item in range(40) if (user + item) % 3]
    rows = [
        {"user_id": str(user), "item_id": str(item), "rating": 1 if (user + item) % 2 else 5} for user, item in pairs
    ]
    call("/ratings", rows)
    job = json.loads(call("/admin/retrain?wait=true", {}))
    assert job["status"] == "succeeded", job
    version, items, rating = answers()
    assert version and [int(item) % 2 for item in items] == [0, 0, 0] and rating > 4, (version, items, rating)
    assert b"<html" in call("/")
with service():
    assert answers() == (version, items, rating), "a restart changed the answers"
print("The image took ratings, trained, served, and kept its version over a restart.")
