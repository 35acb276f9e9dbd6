"""Running a contender, in this process or in the worker."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from arrays import Arrays
from case import Array, Call, Operand, Remote


class Contender(Protocol):
    def first_results(self) -> Sequence[Array]: ...

    def seconds(self, calls: int) -> float: ...


@dataclass
class Local:
    call: Call
    arrays: Arrays

    def first_results(self) -> Sequence[Array]:
        return [self.arrays.adopt(each) if isinstance(each, np.ndarray) else each for each in self.call()]

    def seconds(self, calls: int) -> float:
        self.arrays.wait()
        start = time.perf_counter()
        for _ in range(calls):
            self.call()
        self.arrays.wait()
        return time.perf_counter() - start


class Worker:
    """The process of benches/worker, built and started on first use. Arrays pass through files in `folder`."""

    def __init__(self, program: str | None, folder: Path) -> None:
        self.program, self.folder, self.environment = program, folder, dict(os.environ)
        self.process: subprocess.Popen[str] | None = None

    def stop(self) -> None:
        if self.process:
            self.process.communicate()

    def ask(self, request: object) -> Any:
        if self.process is None:
            command, pipe = [self.program or build_worker(), "--serve"], subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self.environment, text=True)
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline() or '{"error": "it has stopped"}')
        if "error" in answer:
            raise SystemExit(f"the worker failed: {answer['error']}")
        return answer["value"]

    def prepare(self, name: str, remote: Remote, operands: Sequence[Operand], arrays: Arrays) -> Contender:
        described = []
        for index, operand in enumerate(operands):
            np.save(path := self.folder / f"period{index}.npy", operand.period)
            described.append(vars(operand) | {"period": str(path)})
        job = {"engine": remote.engine, "work": remote.work, "is_f64": operands[0].period.itemsize == 8}
        self.ask({"prepare": {"name": name, "operands": described, **job}})
        return InWorker(self, name, arrays)


@dataclass
class InWorker:
    worker: Worker
    name: str
    arrays: Arrays

    def first_results(self) -> Sequence[Array]:
        self.seconds(1)
        paths = self.worker.ask({"save": {"name": self.name, "folder": str(self.worker.folder)}})
        return [self.arrays.adopt(np.load(path)) for path in paths]

    def seconds(self, calls: int) -> float:
        return float(self.worker.ask({"time": {"name": self.name, "calls": calls}}))


def build_worker() -> str:
    command = ["cargo", "build", "--release", "--bench", "worker", "--message-format=json-render-diagnostics"]
    output = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True, check=True).stdout
    artifacts = [message for message in map(json.loads, output.splitlines()) if message.get("executable")]
    return str(next(message["executable"] for message in artifacts if message["target"]["name"] == "worker"))
