"""Mutation testing: apply one mutation at a time to a copy of the source, and report the surviving mutants.

    python tests/mutate.py [--count N] [--seed N] [--seconds N] [PATH_FILTER...]

Sample N mutants from each area. With PATH_FILTER, mutate only the files whose path contains one of them.
One run of all tests shows which of them reach each mutant. It is then tried against those.
"""

import argparse
import ast
import contextlib
import copy
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import psutil
from mutation_plugin import RESULTS_VARIABLE, SELECTION_VARIABLE, TEST_LINK_VARIABLE

PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent
# For each area: its source modules, and the test files to try first.
AREAS = {
    "comparing": (
        "compare/* core/results pipeline/comparison pipeline/findings formats/tracebacks"
        " formats/blocks/*_output formats/notebook/outputs formats/notebook/snapshot"
        " formats/notebook/merge",
        "compare documents cell_outputs reports varies markdown sessions update files notebooks"
        " session_forms transcripts",
    ),
    "writing": (
        "storage/**/* pipeline/plan pipeline/apply pipeline/overwrite pipeline/update"
        " pipeline/determinism pipeline/round_trip pipeline/declared_files formats/syntax/rewrite",
        "transaction determinism declared_files writer_convergence documents update overwrite"
        " interrupted_update workspace undo files chapter_order varies markdown shell baseline",
    ),
    "prose": (
        "prose/**/* pipeline/prose/* cli/review",
        "numbers alignment quotation_search citations bindings review lock regenerated_outputs quotations"
        " cited_numbers",
    ),
    "warm starts": (
        "executors/fork_server/* worker/fork_server worker/preload worker/shutdown worker/late_binding",
        "imports fork_server speculative_start processes watch",
    ),
    "figures": (
        "pipeline/figure* pipeline/drawings figure_hook/*",
        "images figure_state figure_content figures",
    ),
    "transcripts and listings": (
        "formats/blocks/transcript* formats/syntax/bash executors/shell pipeline/sources/*",
        "bash_syntax reference_sequences block_coverage listings transcripts shell",
    ),
    "adoption": (
        "pipeline/cache/* pipeline/baseline/* pipeline/init/*",
        "path_pattern changed baseline init",
    ),
}
REPLACEMENTS = {
    ast.Eq: ast.NotEq,
    ast.Lt: ast.LtE,
    ast.Gt: ast.GtE,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
    ast.And: ast.Or,
    ast.Add: ast.Sub,
    ast.Mult: ast.FloorDiv,
    ast.BitOr: ast.BitAnd,
    ast.Break: ast.Continue,
    "min": "max",
    "any": "all",
}
REPLACEMENTS |= {new: old for old, new in REPLACEMENTS.items()}
# `readlink` and `mknod` have no audit event, and a fork server does not monitor them.
PROBE_SOURCE = """
def _record_hit(index, seen=set(), os=__import__("os")):
    try:
        if (key := (index, os.readlink(os.environ["{variable}"]))) not in seen:
            seen.add(key)
            os.mknod("{directory}/%d %s" % key)
    except (KeyError, OSError):
        pass
"""
TIMEOUT_FACTOR = 3  # times the recorded duration of the tests
START_UP_SECONDS = 30
MAX_ADDRESS_SPACE_BYTES = 4 << 30


class Mutant(NamedTuple):
    path: Path
    node_index: int  # in `ast.walk` order
    line_number: int
    original_source: str
    replacement: ast.AST


class RecordedTest(NamedTuple):
    node_id: str
    seconds: float


def generate_replacements(node):
    """Yield each mutated replacement for `node`."""
    match node:
        case ast.Compare(left, operators, comparators):
            for index, operator in enumerate(operators):
                mutated_operators = [
                    *operators[:index],
                    REPLACEMENTS[type(operator)](),
                    *operators[index + 1 :],
                ]
                yield ast.Compare(left, mutated_operators, comparators)
        case ast.BoolOp(operator, values):
            yield ast.BoolOp(REPLACEMENTS[type(operator)](), values)
        case ast.BinOp(left, operator, right) if type(operator) in REPLACEMENTS:
            yield ast.BinOp(left, REPLACEMENTS[type(operator)](), right)
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant(value + 1)
        case ast.Name(name) if name in REPLACEMENTS:
            yield ast.Name(REPLACEMENTS[name], ast.Load())
        case ast.Break() | ast.Continue():
            yield REPLACEMENTS[type(node)]()
        case ast.Expr(ast.Call() | ast.Yield() | ast.YieldFrom()) | ast.AugAssign() | ast.Raise():
            yield ast.Pass()


def generate_mutants(project_directory, path):
    """Yield the mutants of the function bodies in `path`, excluding annotations and `strict=` arguments."""
    tree = ast.parse(path.read_bytes())
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    mutable_nodes = {
        node for function in functions for statement in function.body for node in ast.walk(statement)
    }
    for node in list(mutable_nodes):
        for annotation in filter(None, [getattr(node, "annotation", None), getattr(node, "returns", None)]):
            mutable_nodes -= set(ast.walk(annotation))
        if isinstance(node, ast.keyword) and node.arg == "strict":
            mutable_nodes.remove(node.value)
    for index, node in enumerate(ast.walk(tree)):
        for replacement in generate_replacements(node) if node in mutable_nodes else ():
            yield Mutant(
                path.relative_to(project_directory), index, node.lineno, ast.unparse(node), replacement
            )


def apply_mutant(mutant, source):
    tree = ast.parse(source)
    target = list(ast.walk(tree))[mutant.node_index]

    class NodeReplacer(ast.NodeTransformer):
        def visit(self, node):
            return copy.deepcopy(mutant.replacement) if node is target else self.generic_visit(node)

    return ast.unparse(ast.fix_missing_locations(NodeReplacer().visit(tree)))


def insert_probes(source, indexes_by_mutant, hit_directory):
    """Return `source` with a call of `_record_hit` before the statement of each mutant."""
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    for mutant, index in indexes_by_mutant.items():
        node = nodes[mutant.node_index]
        while not isinstance(node, ast.stmt):
            node = parents[node]
        fields = (value for _, value in ast.iter_fields(parents[node]) if isinstance(value, list))
        body = next(value for value in fields if node in value)
        body.insert(body.index(node), ast.parse(f"_record_hit({index})").body[0])
    is_preamble = [getattr(node, "module", "") == "__future__" for node in tree.body[1:]]
    probe = PROBE_SOURCE.format(directory=hit_directory, variable=TEST_LINK_VARIABLE)
    tree.body.insert(1 + sum(is_preamble), ast.parse(probe).body[0])
    return ast.unparse(tree)


@contextlib.contextmanager
def copy_project(project_directory, sources_by_path):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temp_directory:
        ignore = shutil.ignore_patterns(".git", ".venv*", ".ports", ".*_cache")
        directory = shutil.copytree(project_directory, Path(temp_directory, "project"), ignore=ignore)
        for path, source in sources_by_path.items():
            (directory / path).write_text(source, encoding="utf-8")
        yield directory


def run_pytest(directory, arguments, variables, timeout=None):
    """Return the exit status, or None after `timeout` seconds."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "mutation_plugin",
        f"--basetemp={directory}/../temp",
    ]
    env = os.environ | variables | {"PYTHONPATH": f"{directory}{os.pathsep}{directory}/tests"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    process = psutil.Popen(
        [*command, *arguments], cwd=directory, env=env, stdout=subprocess.DEVNULL, start_new_session=True
    )
    if timeout:
        process.rlimit(psutil.RLIMIT_AS, (MAX_ADDRESS_SPACE_BYTES, MAX_ADDRESS_SPACE_BYTES))
    try:
        return process.wait(timeout)
    except psutil.TimeoutExpired:
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.Error):
                member.kill()
        return None


def find_reaching_tests(project_directory, mutants):
    """Return, for each of `mutants`, the passing tests that execute its statement."""
    indexes_by_path = defaultdict(dict)
    for index, mutant in enumerate(mutants):
        indexes_by_path[mutant.path][mutant] = index
    with tempfile.TemporaryDirectory() as hit_directory, tempfile.NamedTemporaryFile("r") as results:
        sources = {
            path: insert_probes((project_directory / path).read_bytes(), indexes, hit_directory)
            for path, indexes in indexes_by_path.items()
        }
        with copy_project(project_directory, sources) as directory:
            run_pytest(directory, ["-n", "auto"], {RESULTS_VARIABLE: results.name})
        passed = {key: RecordedTest(*fields) for key, *fields in map(json.loads, results)}
        print(f"{len(passed)} tests pass without a mutation.", flush=True)
        tests_by_mutant = {mutant: [] for mutant in mutants}
        for index, key in map(str.split, os.listdir(hit_directory)):
            if key in passed:
                tests_by_mutant[mutants[int(index)]].append(passed[key])
    return tests_by_mutant


def select_tests(tests, area, max_seconds):
    """Return the area's own `tests` and then the others, the shortest first, for about `max_seconds`."""
    own_files = tuple(f"test_{name}.py" for name in AREAS[area][1].split())
    tests = sorted(tests, key=lambda test: (not get_test_path(test).endswith(own_files), test.seconds))
    start_times = accumulate((test.seconds for test in tests), initial=0)
    return [test for test, start in zip(tests, start_times, strict=False) if start < max_seconds]


def get_test_path(test):
    return test.node_id.partition("::")[0]


def try_mutant(project_directory, mutant, tests):
    """Return "killed", "timed out", "survived" or "not reached"."""
    if not tests:
        return "not reached"
    source = apply_mutant(mutant, (project_directory / mutant.path).read_bytes())
    with copy_project(project_directory, {mutant.path: source}) as directory:
        selection_path = directory.parent / "selection.json"
        selection_path.write_text(json.dumps([test.node_id for test in tests]))
        variables = {SELECTION_VARIABLE: str(selection_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        timeout = START_UP_SECONDS + TIMEOUT_FACTOR * sum(test.seconds for test in tests)
        status = run_pytest(directory, ["-x", *set(map(get_test_path, tests))], variables, timeout)
    if status not in (None, 0, 1, 2):  # 2 is an error in collecting the tests.
        raise RuntimeError(f"pytest exited with status {status} for {mutant.path}:{mutant.line_number}.")
    return {None: "timed out", 0: "survived"}.get(status, "killed")


def sample_mutants(project_directory, area, options):
    paths = (
        path
        for name in AREAS[area][0].split()
        for path in sorted(project_directory.glob(f"geomcli/{name}.py"))
    )
    mutants = [
        mutant
        for path in paths
        if any(
            part in path.relative_to(project_directory).as_posix() for part in options.path_filters or [""]
        )
        for mutant in generate_mutants(project_directory, path)
    ]
    sample = random.Random(options.seed).sample(mutants, min(options.count, len(mutants)))
    return sorted(sample, key=lambda mutant: (mutant.path, mutant.line_number))


def report_area(project_directory, area, tests_by_mutant, max_seconds):
    selections = {mutant: select_tests(tests, area, max_seconds) for mutant, tests in tests_by_mutant.items()}
    counts = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = pool.map(lambda item: try_mutant(project_directory, *item), selections.items())
        for mutant, outcome in zip(selections, outcomes, strict=True):
            counts[outcome] += 1
            if outcome != "killed":
                tried = f"{outcome}, {len(selections[mutant])} of {len(tests_by_mutant[mutant])} tests"
                change = f"{mutant.original_source:.70}  =>  {ast.unparse(mutant.replacement):.70}"
                print(f"{mutant.path}:{mutant.line_number}: {change}  ({tried})", flush=True)
    print(f"{area}: {', '.join(f'{count} {outcome}' for outcome, count in counts.most_common())}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path_filters", nargs="*", metavar="PATH_FILTER")
    parser.add_argument("--count", type=int, default=45)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=60, help="total duration of the tests for one mutant")
    options = parser.parse_args()
    with copy_project(PROJECT_DIRECTORY, {}) as directory:  # The project may be edited meanwhile.
        samples = {area: sample for area in AREAS if (sample := sample_mutants(directory, area, options))}
        tests = find_reaching_tests(directory, [mutant for sample in samples.values() for mutant in sample])
        for area, sample in samples.items():
            report_area(directory, area, {mutant: tests[mutant] for mutant in sample}, options.seconds)


if __name__ == "__main__":
    main()
