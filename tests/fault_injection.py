"""Fault injection: training in child processes, one of which gets a signal or a full disk at a chosen event."""

import errno
import itertools
import multiprocessing
import os
import signal
import socket
import sys
from multiprocessing.connection import wait

_WRITE_AUDIT_EVENTS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.copyfile"}
_INTERRUPTED_EXIT_CODE = 130


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _run_training_process(flags, environment, fault, trigger_event, event_number):
    os.environ.update(environment)
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from hf_xlnmt.cli.main import main

    event_counter = itertools.count(1)

    def handle_event(event, needs_disk_space=False):
        if event != trigger_event:
            return
        event_count = next(event_counter)
        if fault == "full disk":
            if event_count >= event_number and needs_disk_space:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        elif event_count == event_number:
            os.kill(os.getpid(), getattr(signal, fault))

    def handle_audit_event(name, arguments):
        is_write = name in _WRITE_AUDIT_EVENTS or (name == "open" and "w" in str(arguments[1]))
        if is_write and not str(arguments[0]).endswith(".py"):  # skip the hundreds of writes of remote code
            handle_event("write", needs_disk_space=name == "open")

    sys.addaudithook(handle_audit_event)
    register_optimizer_step_post_hook(lambda *_: handle_event("step"))
    main(["train", *map(str, flags), "--threads", "1"])


def _create_distributed_environment(rank, process_count, port):
    if process_count == 1:
        return {}
    return {
        "WORLD_SIZE": str(process_count),
        "LOCAL_WORLD_SIZE": str(process_count),
        "RANK": str(rank),
        "LOCAL_RANK": str(rank),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo",
    }


def train(flags, process_count=1, fault=None, trigger_event=None, event_number=None, faulty_rank=0):
    """Run `hf-xlnmt train` and return the exit codes by rank. If one process fails, the others are killed.

    Args:
        flags: The command's arguments.
        process_count: The number of data-parallel processes.
        fault: The name of a signal, or "full disk".
        trigger_event: "step" for an optimizer step, or "write" for a change to the file system.
        event_number: Which occurrence of `trigger_event` causes the fault, counted from 1.
        faulty_rank: The process that gets the fault.
    """
    context = multiprocessing.get_context("forkserver")  # imports the package once for all runs
    context.set_forkserver_preload(["hf_xlnmt.cli.main", "hf_xlnmt.cli.train"])
    port = find_free_port()
    processes = []
    for rank in range(process_count):
        environment = _create_distributed_environment(rank, process_count, port)
        rank_event = trigger_event if rank == faulty_rank else None
        process = context.Process(
            target=_run_training_process, args=(flags, environment, fault, rank_event, event_number)
        )
        process.start()
        processes.append(process)

    ready_sentinels = wait([process.sentinel for process in processes])
    finished_processes = [process for process in processes if process.sentinel in ready_sentinels]
    for process in finished_processes:
        process.join()
    has_failed = any(process.exitcode not in (0, _INTERRUPTED_EXIT_CODE) for process in finished_processes)
    for process in processes:
        if has_failed:
            process.kill()
        process.join()
    return [process.exitcode for process in processes]
