"""One run at a time in a folder. Two drivers could otherwise publish tables of different runs side by side."""

import fcntl
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from newsalpha.errors import DISK_FULL, InputError
from newsalpha.storage import filesystem
from newsalpha.storage.tokens import token_at

NAME = ".lease"
TERM_SECONDS = 30.0  # a lease on S3 or HDFS that is not renewed for this long may be taken over

_HOLDER_BYTES = 200  # the holder's name is padded to this length, so that it covers the last one

Confirm = Callable[[], None]


def _holder() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def _busy(folder: str, holder: str) -> InputError:
    return InputError(f"{folder}: another run is writing here ({holder or 'just started'}). Wait for it to end.")


def _not_ours(folder: str) -> InputError:
    return InputError(f"{folder}: holds a file {NAME} that newsalpha did not write. Choose another folder.")


@contextmanager
def lease(folder: str) -> Iterator[Confirm]:
    """Keep other runs out of a folder.

    Yields a function that raises unless the lease is still ours. Call it before anything is published.
    """
    if filesystem.is_local(folder):
        with _locked(folder):
            yield lambda: None
    else:
        filesystem.require_fit_for_tables(folder)
        with _RemoteLease(folder).held() as confirm:
            yield confirm


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """The system frees this lock when its process dies, so it needs no term."""
    try:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(filesystem.join(folder, NAME), os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        if DISK_FULL.search(str(error)):
            raise
        raise InputError(f"{folder}: cannot write to the output folder: {error.strerror}.") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _busy(folder, os.read(descriptor, _HOLDER_BYTES).decode(errors="replace").strip()) from None
        is_new_or_ours = os.pread(descriptor, len("process "), 0) in (b"", b"process ")
        if not is_new_or_ours:
            raise _not_ours(folder)
        with suppress(OSError):  # on a full disk, `clean` must still get the lock
            os.write(descriptor, _holder().ljust(_HOLDER_BYTES).encode())
        yield
    finally:
        os.close(descriptor)


class _RemoteLease:
    """A lease on S3 or HDFS, where nothing frees it when its process dies, so that it has a term."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._token = token_at(filesystem.join(folder, NAME))
        self._tag: str | None = None  # of the lease that we last wrote
        self._renewal_lock = threading.Lock()

    def _write(self, over: str | None) -> bool:
        """Write the lease if it still has the tag `over`, or with None if there is none. Tell whether that worked."""
        tag = self._token.write(_holder(), over)
        self._tag = tag or self._tag
        return tag is not None

    def _acquire(self) -> None:
        """Take the lease, waiting only as long as it takes to tell whether its holder is alive.

        A holder is judged dead by watching its lease stand still, so no two clocks need agree.
        """
        first_tag = None
        first_seen = 0.0
        while not self._write(over=None):
            asked_at = time.monotonic()
            found = self._token.read()
            if found is None:  # it has just been released
                continue
            if not found.holder.startswith("process "):
                raise _not_ours(self._folder)
            if first_tag is None:  # the watch starts only here, since the time of a slow request proves nothing
                first_tag = found.tag
                first_seen = time.monotonic()
            if found.tag != first_tag:  # it was renewed, so its holder is alive
                raise _busy(self._folder, found.holder)
            still_for = max(asked_at - first_seen, found.least_age_seconds)
            if still_for > TERM_SECONDS and self._write(over=found.tag):
                return
            time.sleep(TERM_SECONDS / 30)

    def _renew(self) -> None:
        with self._renewal_lock:
            if not self._write(self._tag):
                raise InputError(f"{self._folder}: this run stalled, and another took over its lease. It stops here.")

    @contextmanager
    def held(self) -> Iterator[Confirm]:
        """Hold the lease, renewing it in the background."""

        def keep_renewing() -> None:
            while not done.wait(TERM_SECONDS / 6):
                with suppress(Exception):  # the renewal before the next publication reports it
                    self._renew()

        self._acquire()
        done = threading.Event()
        renewer = threading.Thread(target=keep_renewing, daemon=True)
        renewer.start()
        try:
            yield self._renew
        finally:
            done.set()
            renewer.join()
            with suppress(Exception):  # then it runs out by itself
                self._renew()
                self._token.delete()
