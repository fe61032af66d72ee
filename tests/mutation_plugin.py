"""The pytest plugin of `mutate.py`: it names the current test to its processes, and selects tests."""

import hashlib
import json
import os
from pathlib import Path

TEST_LINK_VARIABLE = "MUTATION_TEST_LINK"
RESULTS_VARIABLE = "MUTATION_RESULTS"
SELECTION_VARIABLE = "MUTATION_SELECTION"

# The link's target names the current test. A variable could not, since geomcli caches its environment.
test_link = Path.cwd().parent / f"test-{os.getpid()}"
os.environ[TEST_LINK_VARIABLE] = str(test_link)


def compute_test_key(node_id):
    return hashlib.sha256(node_id.encode()).hexdigest()[:16]


def pytest_collection_modifyitems(items):
    if path := os.environ.get(SELECTION_VARIABLE):
        items_by_id = {item.nodeid: item for item in items}
        items[:] = filter(None, map(items_by_id.get, json.loads(Path(path).read_text())))


def pytest_runtest_protocol(item):
    test_link.unlink(missing_ok=True)
    test_link.symlink_to(compute_test_key(item.nodeid))


def pytest_runtest_logreport(report):
    is_pass = report.when == "call" and report.passed and not hasattr(report, "context")  # of a subtest
    if is_pass and RESULTS_VARIABLE in os.environ and "PYTEST_XDIST_WORKER" not in os.environ:
        with open(os.environ[RESULTS_VARIABLE], "a") as results:
            print(json.dumps([compute_test_key(report.nodeid), report.nodeid, report.duration]), file=results)
