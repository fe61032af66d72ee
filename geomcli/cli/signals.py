"""Converts termination signals to SystemExit, so that cleanup code runs."""

import os
import signal
import sys
lazy import threading
lazy from typing import Any, NoReturn

SIGNAL_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
TERMINATION_SIGNALS = [getattr(signal, name) for name in SIGNAL_NAMES if hasattr(signal, name)]
RESEND_DELAY_SECONDS = 0.05  # The hook must have returned by then.

received_signals: list[int] = []


def handle_signal(signal_number: int, _: object) -> NoReturn:
    for ignored_signal in TERMINATION_SIGNALS:  # A second Ctrl-C must not interrupt the cleanup.
        signal.signal(ignored_signal, signal.SIG_IGN)
    received_signals.append(signal_number)
    exit_for_signal()


def exit_for_signal() -> NoReturn:
    sys.exit(128 + (received_signals[0] if received_signals else signal.SIGINT))


def resend_discarded_signal(unraisable: Any) -> None:
    """Python discards an exception in a finalizer, so a signal that arrived during one is sent again."""
    if not (received_signals and isinstance(unraisable.exc_value, SystemExit)):
        sys.__unraisablehook__(unraisable)
        return
    signal.signal(received_signals[0], handle_signal)
    timer = threading.Timer(RESEND_DELAY_SECONDS, send_signal_to_self, [received_signals[0]])
    timer.daemon = True
    timer.start()


def send_signal_to_self(signal_number: int) -> None:
    if sys.platform == "win32":  # There, `os.kill` would end the process without any cleanup.
        signal.raise_signal(signal_number)
    else:
        os.kill(os.getpid(), signal_number)


def install_signal_handlers() -> None:
    sys.unraisablehook = resend_discarded_signal
    for signal_number in TERMINATION_SIGNALS:
        is_under_nohup = signal_number.name == "SIGHUP" and signal.getsignal(signal_number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(signal_number, handle_signal)
