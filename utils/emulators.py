"""Run the Firestore, Pub/Sub and Cloud Storage emulators until Ctrl-C: python -m utils.emulators"""

import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HOW_TO_INSTALL = (
    "Google's emulators need Java 17 and the Cloud SDK. Then run: "
    "gcloud components install cloud-firestore-emulator pubsub-emulator"
)
_HOST = "127.0.0.1"
# For a short run, the optimising compiler and the parallel collector cost more than they save.
_JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.language=en")
_FIRESTORE_MAIN = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"


def find_jars() -> tuple[Path, Path] | None:
    if not (gcloud := shutil.which("gcloud")) or not shutil.which("java"):
        return None
    platform = Path(gcloud).resolve().parent.parent / "platform"
    firestore = platform / "cloud-firestore-emulator" / "cloud-firestore-emulator.jar"
    pubsub = next(platform.glob("pubsub-emulator/lib/cloud-pubsub-emulator-*-all.jar"), None)
    return (firestore, pubsub) if firestore.exists() and pubsub else None


def free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for_port(port: int, process: subprocess.Popen[bytes], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((_HOST, port), timeout=1):
            return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args!r} did not start listening on port {port}.")


@contextmanager
def emulators() -> Iterator[dict[str, str]]:
    """The variables that point Google's SDKs at the running emulators."""
    if (jars := find_jars()) is None:
        raise RuntimeError(HOW_TO_INSTALL)
    firestore, pubsub, storage = free_port(), free_port(), free_port()
    storage_emulator = Path(sys.executable).parent / "gcp-storage-emulator"
    commands: dict[int, list[object]] = {
        firestore: [*_JAVA, "-cp", jars[0], _FIRESTORE_MAIN, "--host", _HOST, "--port", firestore],
        pubsub: [*_JAVA, "-jar", jars[1], f"--host={_HOST}", f"--port={pubsub}"],
        storage: [storage_emulator, "start", "--host", _HOST, "--port", storage, "--in-memory"],
    }
    with ExitStack() as stack:
        started = {}
        for port, command in commands.items():
            process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            started[port] = stack.enter_context(process)
            stack.callback(process.kill)
        for port, process in started.items():
            wait_for_port(port, process)
        yield {
            "FIRESTORE_EMULATOR_HOST": f"{_HOST}:{firestore}",
            "PUBSUB_EMULATOR_HOST": f"{_HOST}:{pubsub}",
            "STORAGE_EMULATOR_HOST": f"http://{_HOST}:{storage}",
            "NO_GCE_CHECK": "true",
        }


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt), emulators() as variables:
            print("\n".join(f"export {name}={value}" for name, value in variables.items()), flush=True)
            threading.Event().wait()
    except RuntimeError as error:
        sys.exit(f"error: {error}")
