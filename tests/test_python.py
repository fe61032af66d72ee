"""Selection of the interpreter that runs a book."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import create_virtualenv, needs_git, needs_posix

PRINT_PREFIX_SOURCE = "import os, sys\nprint(os.path.basename(sys.prefix))"


def test_interpreter_sources_have_a_fixed_precedence(book):
    for name in "option", "key", ".venv", "activated", "conda":
        create_virtualenv(book.root / name)
    env = {"VIRTUAL_ENV": str(book.root / "activated"), "CONDA_PREFIX": str(book.root / "conda")}

    def get_prefix_name(*arguments):
        return book.run("run", "a", *arguments, env=env).stdout.decode().strip()

    book.write_scripts('python = "key"', a=PRINT_PREFIX_SOURCE)
    assert (get_prefix_name("--python", "option"), get_prefix_name()) == ("option", "key")
    book.write_scripts(a=PRINT_PREFIX_SOURCE)
    assert get_prefix_name() == ".venv"
    assert b"SUMMARY" in book.run("--builtin", "heat", env=env).stdout
    shutil.rmtree(book.root / ".venv")
    assert get_prefix_name() == "activated"
    env |= {"VIRTUAL_ENV": sys.prefix, "PRE_COMMIT": "1", "PATH": os.defpath}
    assert get_prefix_name() == "conda"
    env["CONDA_DEFAULT_ENV"] = "base"
    assert sys.prefix.endswith(get_prefix_name())


def test_report_names_a_non_default_interpreter(book):
    assert "Ran with" not in book.write_scripts(a="print(1)").update().run("verify", "a").text
    create_virtualenv(book.root / ".venv")
    book.verify(0, "Ran with .venv/")


@pytest.mark.parametrize("python_path", ["env/bin/python", "env/Scripts/python.exe", "env"])
def test_interpreter_does_not_need_geomcli_installed(book, python_path):
    create_virtualenv(book.root / "env")
    config = (
        f'[book]\npython = "{python_path}"\n[chapters.r]\nrunner = "r:run"\n[chapters.s]\nscript = "s.py"'
    )
    runner = "import sys, geomcli.parameters\ndef run(n=0):\n    print(sys.prefix[-3:], n)"
    book.write({"chapters.toml": config, "r.py": runner, "s.py": PRINT_PREFIX_SOURCE})
    book.write({"golden/r.txt": "env 0\n", "golden/s.txt": "env\n"}).verify()
    assert book.run("r", "--n", "-4").stdout == b"env -4\n"


def test_broken_virtual_environment_is_a_usage_error(book):
    book.write_scripts(a="print(1)").write({".venv/pyvenv.cfg": ""}).verify(2, ".venv", "--python")


@needs_posix
def test_pre_commit_does_not_hide_the_activated_environment(book):
    create_virtualenv(book.root / "activated")
    search_path = f"{sys.prefix}/bin:{book.root}/activated/bin:{os.environ['PATH']}"
    env = {"VIRTUAL_ENV": sys.prefix, "PRE_COMMIT": "1", "PATH": search_path}
    assert book.write_scripts(a=PRINT_PREFIX_SOURCE).run("run", "a", env=env).stdout == b"activated\n"


def test_interpreter_directory_is_first_on_path(book):
    create_virtualenv(book.root / ".venv")
    book.write({"chapters.toml": '[chapters.a]\ncommand = ["python", "a.py"]', "a.py": PRINT_PREFIX_SOURCE})
    assert book.run("run", "a").stdout == b".venv\n"


@needs_git
@pytest.mark.parametrize("options", [[], ["--fresh"]])
def test_chapters_do_not_inherit_git_repository_variables(book, options):
    names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    source = f"import os\nprint([name for name in {names} if name in os.environ], os.environ['GIT_EDITOR'])"
    book.write_scripts(a=source, b=source).write({f"golden/{name}.txt": "[] x\n" for name in "ab"}).commit()
    result = book.run("verify", "--all", *options, env=dict.fromkeys([*names, "GIT_EDITOR"], "x"))
    assert result.stderr == b""
