"""The real, built gateway, as a child process on loopback."""

import os
import re
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


class Gateway:
    """Serves `tasks` on SQLite in `folder`. After `kill`, `start` brings it back on the same port and store."""

    def __init__(self, tasks: Path, folder: Path, env: Mapping[str, str] | None = None, args: Sequence[str] = ()):
        self._command = ["node", str(ROOT / "dist/cli/main.js"), "serve", str(tasks), *args]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAINCHECK_")}
        self._env = {**inherited, "AWS_EC2_METADATA_DISABLED": "true", **(env or {})}
        self.folder = folder
        self.port = 0
        self.log: list[str] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> "Gateway":
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port)],
            cwd=self.folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        for line in self.process.stdout:
            self.log.append(line)
            if listening := re.search(r"listening on http://[^:]+:(\d+)", line):
                self.port = int(listening[1])
                threading.Thread(target=self._keep_log, args=[self.process.stdout], daemon=True).start()
                return self
        raise RuntimeError(f"The gateway did not start. Has `npm run build` been run?\n{''.join(self.log)}")

    def kill(self) -> None:
        """As `kill -9`. Its handler processes end by themselves when their parent has gone."""
        self.process.kill()
        self.process.wait()

    def _keep_log(self, output) -> None:
        with output:
            for line in output:
                self.log.append(line)
