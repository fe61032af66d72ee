"""The analysis of a chapter's leading imports and of its fork safety."""

import os

import pytest

from geomcli.core.errors import ForkUnsafeError
from geomcli.core.model import Program
from geomcli.executors.fork_server.leading_imports import ImportAnalysis
from geomcli.executors.fork_server.source_scan import Import, scan_source
from geomcli.worker.protocol import ModuleLocation


@pytest.mark.parametrize("parse_all", [True, False])
@pytest.mark.parametrize(
    ("statement", "is_side_effect_free"),
    [
        ('"""Text."""', True),
        ("pass", True),
        ("A = B = (1, {'a': -2})", True),
        ("A: list[int] = []", True),
        ("A: int", True),
        ("def f(x: int = 1, *rest, y, z=None) -> str:\n    print(x)", True),
        ("async def f(): pass", True),
        ("A = B.c = 1", False),
        ("A = B", False),
        ("A: b.C = 1", False),
        ("A: int = f()", False),
        ("def f(x=g()): pass", False),
        ("def f(*, x=g): pass", False),
        ("def f(x: int, y: list[a.B]): pass", False),
        ("def f(x=1, y=g) -> int: pass", False),
        ("def f() -> g(): pass", False),
        ("@g\ndef f(): pass", False),
        ("class A: pass", False),
        ("import os, this", False),
        ("from a.experimental import b", False),
    ],
)
def test_leading_imports_end_at_the_first_side_effect(statement, is_side_effect_free, parse_all):
    scan = scan_source(f"import a\n{statement}\nfrom .b import c, d\n", parse_all)
    assert (
        scan.leading_imports == (Import("a"), Import("b", ("c", "d"), 1))[: 2 if is_side_effect_free else 1]
    )


@pytest.mark.parametrize(
    ("source", "parse_all", "has_side_effect"),
    [
        ("import a", True, False),
        ("import a\nB = 1", True, False),
        ("import a\nB = 1", False, True),
        ("f()", False, True),
        ("import a\nf()", True, True),
    ],
)
def test_unparsed_source_counts_as_a_side_effect(source, parse_all, has_side_effect):
    assert scan_source(source, parse_all).has_side_effect is has_side_effect


def test_only_the_start_of_a_long_script_is_parsed():
    scan = scan_source("import a\nimport b\nnot Python at all", parse_all=False)
    assert (scan.is_valid_syntax, scan.leading_imports) == (True, (Import("a"), Import("b")))
    assert scan_source('import a\nA = """\nimport b\nc"""', parse_all=False).leading_imports == (Import("a"),)


def test_imports_are_found_at_any_depth():
    source = "def f():\n    try:\n        import a\n    except E:\n        from . import b\n    finally:\n        import c\nf()"
    assert {*scan_source(source, False).all_imports} == {Import("a"), Import("", ("b",), 1), Import("c")}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("import gc", "gc"),
        ("from gc import collect", "gc"),
        ("from sys import modules", "sys.modules"),
        ("from sys import *\nmodules", "sys.modules"),
        ("from os import getppid", "getppid"),
        ("import sys as s\ns.modules", "sys.modules"),
        ("os.sys.modules", "sys.modules"),
        ("f().f_back", "f_back"),
        ("libc.atexit(f)", "atexit"),
        ("warn(1, stacklevel=2)", "stacklevel"),
        ("class A:\n    def __del__(self): pass", "__del__"),
        ("RecursionError", "RecursionError"),
        ("%magic\ngc.collect()", "gc"),
        ("gc = a.gc + f(gc=1)", None),
        ("import atexit\nfrom a import modules\nb.modules", None),
        ("# _getframe\n'getppid'", None),
        ("%magic\ngcd", None),
    ],
)
def test_fork_unsafe_names_are_detected(source, name):
    unsafe_reason = scan_source(source, False).unsafe_reason
    assert (unsafe_reason and unsafe_reason.partition("(")[2][:-1]) == name


@pytest.fixture
def analyze_imports(book):
    """`lib` and `numpy` are installed, and `external` is on the search path."""
    book.write({"site/lib/__init__.py": "", "site/lib/part.py": "", "path/external.py": "import lib"})
    locations = {"lib": ("site", True), "numpy": ("site", True), "external": ("path", False)}

    def locate_module(name):
        directory, is_library = locations.get(name, (None, False))
        return ModuleLocation(directory and os.fsencode(book.root / directory), is_library)

    def analyze_imports(*code, file=None):
        program = Program(
            "python", (), "cells", (str(book.root),), code=code, file=file and str(book.root / file)
        )
        return ImportAnalysis(program, locate_module)

    return analyze_imports


@pytest.mark.parametrize(
    ("code", "modules", "libraries"),
    [
        (["import os.path, sys", "import lib"], {}, "os os.path sys lib"),
        (["import os\nf()", "import lib"], {}, "os"),
        (["f()", "import os", "import lib"], {}, ""),
        (["from lib import part, value\nfrom os import path"], {}, "lib lib.part os"),
        (["import numpy.fft"], {}, "numpy numpy.fft numpy.random"),
        (["from os import *\nimport lib"], {}, "os"),
        (["from os import *", "import lib"], {}, "os"),
        (["import absent\nimport lib"], {}, ""),
        (["import external\nimport os"], {}, "lib os"),
        (["import local, os"], {"local.py": "import lib\nA = 1"}, "lib os"),
        (["import local, os"], {"local.py": "import lib\nf()"}, "lib"),
        (["import json, sys"], {"json.py": "import lib", "sys.py": "f()"}, "lib sys"),
        (["import a, os"], {"a.py": "import b", "b.py": "import a, lib"}, "lib os"),
        (
            ["import p.q.r"],
            {"p/__init__.py": "import os", "p/q/r.py": "from .. import s", "p/s.py": "import lib"},
            "os lib",
        ),
        (["from p import q"], {"p/q.py": "from .r import x", "p/r.py": "import lib"}, "lib"),
        (["import geomcli.chapters"], {}, "numpy numpy.random"),
        (["import m0, os"], {f"m{n}.py": f"import m{n + 1}" for n in range(50)} | {"m50.py": ""}, "os"),
        (["import m0, os"], {f"m{n}.py": f"import m{n + 1}" for n in range(51)} | {"m51.py": ""}, ""),
    ],
)
def test_leading_imports_are_followed_through_local_modules(book, analyze_imports, code, modules, libraries):
    book.write(modules)
    assert analyze_imports(*code).libraries == libraries.split()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (
            {
                "a.py": "f()\nimport b",
                "b.py": "def f():\n    import p.c",
                "p/c.py": "from . import d",
                "p/d.py": "import gc",
            },
            "the heap",
        ),
        ({"a.py": "import b", "b.py": b"\xff"}, "not UTF-8"),
        ({"a.py": "import ("}, "not valid"),
    ],
)
def test_fork_safety_check_follows_local_modules(book, analyze_imports, files, reason):
    book.write(files)
    with pytest.raises(ForkUnsafeError, match=reason):
        analyze_imports(file="a.py")


def test_changed_script_is_scanned_again(book, analyze_imports):
    book.write({"a.py": "\ufeffimport lib, b", "b.py": "import b"})
    analysis = analyze_imports(file="a.py")
    assert (analysis.libraries, analysis.local_files) == (["lib"], {str(book.root / "b.py")})
    book.write({"a.py": "import os"})
    assert analyze_imports(file="a.py").libraries == ["os"]
