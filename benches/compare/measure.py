"""Checking and timing the contenders of one case."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from arrays import Arrays
from case import Call, Case, Judge, Remote
from contenders import Contender, Local, Worker
from results import Outcome

ROUNDS = 4
TIMINGS_PER_TURN = 3
TIMING_SECONDS = 0.004
LONG_SECONDS = 0.25
"""A timing this long is not repeated within a turn."""
VERY_LONG_SECONDS = 5.0
"""And one this long, which noise hardly moves, gets a single turn."""
CPU_PAUSE_SECONDS = 0.15
"""OpenBLAS's threads spin for a while after a call, and would take cores from the next contender."""


def fault(name: str, contender: Contender, judge: Judge, tolerance: float) -> str | None:
    error = judge(contender.first_results())
    return None if error <= tolerance else f"{name} is wrong by {error:.1e}, not {tolerance:.1e}"


def take_turns(case: Case, contenders: dict[str, Contender], arrays: Arrays) -> dict[str, float]:
    best = {name: contender.seconds(case.calls or 1) for name, contender in contenders.items()}
    for turn in range(ROUNDS):
        for name, contender in contenders.items():
            if turn > 0 and best[name] > VERY_LONG_SECONDS:
                continue
            time.sleep(0 if arrays.is_gpu else CPU_PAUSE_SECONDS)
            for _ in range(TIMINGS_PER_TURN if best[name] < LONG_SECONDS else 1):
                calls = case.calls or max(1, round(TIMING_SECONDS / best[name]))
                best[name] = min(best[name], contender.seconds(calls) / (1 if case.calls else calls))
    return best


def measure(case: Case, worker: Worker, arrays: Arrays) -> list[Outcome]:
    operands = [arrays.make(operand, case.on_host) for operand in case.operands]
    judge = case.make_judge(*operands)
    contenders: dict[str, Contender] = {}
    best: dict[str, float] = {}
    faults: dict[str, str | None] = {}

    def prepare(name: str, contender: Remote | Callable[..., Call]) -> Contender:
        if isinstance(contender, Remote):
            return worker.prepare(name, contender, case.operands, arrays)
        return Local(contender(*operands), arrays)

    for peer in case.peers:
        contenders[peer.name] = prepare(peer.name, peer.contender)
        own_judge = peer.contender.judge if isinstance(peer.contender, Remote) else None
        faults[peer.name] = fault(
            peer.name, contenders[peer.name], own_judge or judge, peer.tolerance or case.tolerance
        )

    host_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if not arrays.is_gpu and 3 * sum(operand.nbytes for operand in operands) > host_bytes:
        # There is no room for both sides' operands, so the peers go first.
        best = take_turns(case, contenders, arrays)
        contenders, operands = {}, []
    contenders["clflow"] = prepare("clflow", case.ours)
    own_fault = fault("clflow", contenders["clflow"], judge, case.tolerance)
    best |= take_turns(case, contenders, arrays)
    worker.ask("clear")

    case_name = case.label, case.detail, "f64" if case.operands[0].period.itemsize == 8 else "f32"
    return [Outcome(*case_name, peer, best["clflow"], best[peer], own_fault or faults[peer]) for peer in faults]
