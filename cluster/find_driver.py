"""Run first in a worker's job: prints the driver's address, and this node's on the way to it.

The address is not in the job's script, because the job may wait in the queue for longer than one
run of the driver lasts.
"""

import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

UNREACHABLE = "cannot reach the driver"


def main(keys: Path, patience: float) -> None:
    deadline, logged = time.monotonic() + patience, ""
    while True:
        try:
            # Listing the folders makes NFS ask the server about them again.
            for folder in (keys.parent, keys):
                list(folder.iterdir())
            address, *_ = ((keys / name).read_text() for name in ("address", "certificate", "key"))
        except OSError as error:
            problem = f"finds no driver: {error}"
        else:
            driver = urlsplit(address)
            try:
                with socket.create_connection((driver.hostname, driver.port or 0), 5) as connection:
                    # Given no host, a worker would listen on every network.
                    print(address, connection.getsockname()[0])
                    return
            except OSError as error:
                problem = f"{UNREACHABLE} at {address}: {error}"
        if problem != logged:
            print(socket.gethostname(), logged := problem, file=sys.stderr, flush=True)
        if time.monotonic() > deadline:
            sys.exit(1)
        time.sleep(0.5)


if __name__ == "__main__":
    # Half the driver's patience, so that the job gives up before the driver gives up on it.
    main(Path(sys.argv[1]), float(sys.argv[2]) / 2)
