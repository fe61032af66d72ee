"""The records that geomcli and the worker exchange, and their serialization."""

from __future__ import annotations

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
    from typing import NamedTuple as Record
else:
    from _operator import itemgetter

    class Record(tuple):
        """The subset of `typing.NamedTuple` that these records need."""

        def __init_subclass__(cls):
            cls._fields = tuple(cls.__annotations__)
            cls._defaults = {name: getattr(cls, name) for name in cls._fields if name in vars(cls)}
            for index, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(index)))

        def __new__(cls, *values, **keywords):
            keywords = {**cls._defaults, **keywords}
            return super().__new__(cls, (*values, *[keywords[name] for name in cls._fields[len(values) :]]))

        def _replace(self, **changes):
            return type(self)(**{**dict(zip(self._fields, self)), **changes})


class SkipCondition(Record):
    """A step is skipped if `expression` is true or raises an exception."""

    expression: str
    reason: str


class Step(Record):
    """One cell or example of a document, with its line number."""

    source: str
    line: int
    # Or "setup", whose output is dropped; "example", typed at `>>>`; or "module", a name to import.
    # Or "input", typed at IPython's prompt; "command", for the shell;
    # or "code-cell", which makes the whole document run in IPython.
    # Or the name of a Sphinx directive whose code is compiled as a whole, such as "testcode".
    style: str = "cell"
    may_raise: bool = False
    scope: int = 0  # steps with the same number share a namespace
    cell: int = 0  # the cell number in a notebook
    skip_conditions: tuple[SkipCondition, ...] = ()
    is_sphinx: bool = False  # Sphinx's namespaces have no `__name__`.
    executor: str = "python"
    shown_output: str = ""  # the stored output of an example, which has the answers to `input()`


class RunnerCall(Record):
    """A runner and its arguments."""

    chapter: str
    target: str  # module:function
    params: dict[str, Any]
    validate_only: bool = False
    requests_options: bool = False  # if set, send a RunnerSignature and read RunnerOptions from stdin
    figures: tuple[bytes, ...] = ()  # the output paths or patterns of its figures


class CachedImage(Record):
    """The stored image of a notebook's figure, which need not be rendered again if it has this state."""

    state: str
    content: str
    image: bytes


class Task(Record):
    """One chapter. Paths are bytes, because the chapter's locale may differ from geomcli's."""

    mode: str
    token: bytes
    cwd: bytes
    argv: tuple[bytes, ...]
    import_paths: tuple[bytes, ...]  # prepended to sys.path
    steps: tuple[Step, ...]
    call: RunnerCall | None
    cached_images: tuple[CachedImage, ...]
    open_log: bytes  # the path of a fork's own log, or empty
    shell_paths: tuple[bytes, ...] = ()  # bash and the script to write for it, if any step is a command


class ExceptionInfo(Record):
    """An exception, with its cause and, for a group, its members."""

    module: str  # empty where Python would not print it
    name: str
    message: str  # the text after the name, including notes
    members: tuple[ExceptionInfo, ...] = ()
    cause: ExceptionInfo | None = None  # the exception that Python would print before it
    # `message` with Python's suggestion: as a traceback shows it, then as doctest does. May be empty.
    suggested_messages: tuple[str, ...] = ()


class StepEnd(Record):
    """Marks the end of a step's output, and says how the step ended."""

    exception: ExceptionInfo | None = None
    line: int = 0
    traceback: str = ""
    is_local_skip: bool = False  # The worker continues. After any other skip it stops.
    skip_reason: str = ""
    exit_status: int = 0  # of a shell command
    has_shell_exited: bool = False


class Display(Record):
    """An output of a notebook cell, other than printed text."""

    # An output type of nbformat, or: stderr, update_display_data, clear_output, clear_output_wait,
    # capture_start, capture_end, command_failed or omitted_output.
    kind: str
    content: str = ""  # the output as JSON; for omitted_output, the reason
    name: str = ""  # its display id


class Parameter(Record):
    name: str
    type: str  # int, float, bool or str
    is_list: bool
    help: str
    expected_value: str  # a description of its type and range
    allowed: str
    default: str | None


class RunnerSignature(Record):
    """The data from which `geomcli run` builds a runner's options."""

    help: str
    parameters: tuple[Parameter, ...]
    can_draw: bool


class RunnerOptions(Record):
    values: dict[str, Any]
    figure_directory: bytes | None


class Rejection(Record):
    """The worker rejects a runner's arguments, or cannot act as a fork server."""

    message: str


class LocateRequest(Record):
    """Asks a fork server for the location of a top-level module."""

    name: str


class ModuleLocation(Record):
    directory: bytes | None  # contains the module
    is_library: bool  # installed, or in the standard library


class PreloadRequest(Record):
    """Asks a fork server to fork another server, which also imports `modules`."""

    modules: tuple[str, ...]
    cwd: bytes


class BindRequest(Record):
    """Gives a speculative fork server the variables and the directory that it could not start with."""

    variables: dict[bytes, bytes]
    cwd: bytes


class PreloadResult(Record):
    """What a fork server's imports depended on, which decides whether a chapter can reuse them."""

    is_fork_safe: bool
    modules: frozenset[str]  # the keys of sys.modules
    searched_modules: frozenset[str]  # names that were looked up in the chapter's import paths
    accessed_paths: frozenset[bytes]  # relative to the working directory
    depends_on_cwd: bool


RECORD_TYPES: dict[str, Any] = {subclass.__name__: subclass for subclass in Record.__subclasses__()}
METADATA_PATTERN = "*-info"  # in `searched_modules`, stands for any package's metadata
BOOK_VARIABLE = "GEOMCLI_BOOK"
OPEN_LOG_VARIABLE = "GEOMCLI_OPEN_LOG"
FIGURE_LOG_VARIABLE = "GEOMCLI_FIGURE_LOG"
WORKSPACE_VARIABLE = "GEOMCLI_WORKSPACE"
SHELL_MODULE = "geomcli_shell"  # `shell.py`, once it is loaded
NUMPY_MODULES = "numpy", "numpy.random"  # They are preloaded together.
PRELUDE_STYLES = "setup", "module"  # If such a step fails, the remaining steps do not run.
SHELL_SETUP_STYLE = "shell_setup"  # a step that only the shell executor sees
HEADER_BYTES = 8
PROCESS_ID_OFFSET = 1 << 32  # It distinguishes a process id from an exit status on the channel.
# A write of up to PIPE_BUF (4096) bytes is atomic, so other processes cannot split a frame.
MAX_PAYLOAD_BYTES = 4000


def encode_value(value: Any) -> Any:
    """Convert each record to a list that starts with its class name, since marshal takes only built-ins."""
    if type(value) is tuple:
        return tuple([encode_value(item) for item in value])
    if isinstance(value, tuple):
        return [type(value).__name__, *[encode_value(item) for item in value]]
    return value


def decode_value(value: Any) -> Any:
    if type(value) is list:
        return tuple.__new__(RECORD_TYPES[value[0]], map(decode_value, value[1:]))
    return tuple(map(decode_value, value)) if type(value) is tuple else value


def pack(record: object) -> bytes:
    """Serialize `record`, prefixed with its length."""
    body = marshal.dumps(encode_value(record), 4)
    return len(body).to_bytes(HEADER_BYTES, "big") + body


def unpack(body: bytes) -> Any:
    return decode_value(marshal.loads(body))


def read_exactly(read: Any, size: int) -> bytes:
    if len(first := read(size)) == size:
        return first  # type: ignore[no-any-return]
    parts, size = [first], size - len(first)
    while size and (part := read(size)):
        parts.append(part)
        size -= len(part)
    if size:
        raise EOFError
    return b"".join(parts)


def read_record(read: Any) -> Any:
    """Read one record through `read`, a function such as `socket.recv`."""
    return unpack(read_exactly(read, int.from_bytes(read_exactly(read, HEADER_BYTES), "big")))


def encode_frames(token: bytes, record: object) -> list[bytes]:
    """Split `record` into frames for a chapter's stdout, each prefixed with `token` and its length."""
    data = pack(record)
    payloads = [data[start : start + MAX_PAYLOAD_BYTES] for start in range(0, len(data), MAX_PAYLOAD_BYTES)]
    return [token + len(payload).to_bytes(2, "big") + payload for payload in payloads]
