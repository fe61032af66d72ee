"""Property: `verify` never passes while a number that was once bound is stale and unreviewed."""

import os
import random
import re
import subprocess
from dataclasses import dataclass, field, replace

import pytest
from conftest import needs_git

LABELS = "accuracy", "recall", "loss"
TEXTS = "one.tex", "two.tex"
LOCK, GOLDEN = "geomcli.lock", "golden/a.txt"
STEP_COUNT = 40


@dataclass(frozen=True)
class Version:
    """A work tree, and the model's knowledge of it."""

    values: dict  # what the code prints, by label
    files: dict
    bound_ids: frozenset = field(default_factory=frozenset)


def format_output(values):
    return "".join(f"{label} {value:.4f}\n" for label, value in values.items())


class Simulation:
    def __init__(self, book, seed):
        self.book = book.write_scripts('text = ["*.tex"]', a="")
        self.rng = random.Random(seed)
        # No two values share two digits, and none is near a rounding boundary.
        self.unused_values = [index / 100 + 0.0012 for index in self.rng.sample(range(11, 99), 80)]
        self.sentences = {}  # the label and the value that each cites, by id
        values = {label: self.unused_values.pop() for label in LABELS}
        self.base = Version(values, {GOLDEN: format_output(values), LOCK: "", **dict.fromkeys(TEXTS, "")})
        self.current = self.other = self.base
        self.stale_count = self.pass_count = 0

    def set_files(self, **changes):
        self.current = replace(self.current, files=self.current.files | changes)

    def list_sentences(self, version):
        return {name: path for path in TEXTS for name in re.findall(r"Remark (\w+)", version.files[path])}

    def format_sentence(self, name):
        value = self.sentences[name][1]
        return f"Remark {name} has {self.rng.choice([f'{value:.3f}', f'{value:.2f}', f'{value:.1%}'])}.\n"

    def edit_code(self):
        values = self.current.values | {self.rng.choice(LABELS): self.unused_values.pop()}
        self.current = replace(self.current, values=values)

    def regenerate_by_hand(self):
        self.set_files(**{GOLDEN: format_output(self.current.values)})

    def add_sentence(self):
        name, label = "".join(self.rng.choices("abcdefgh", k=8)), self.rng.choice(LABELS)
        self.sentences[name] = label, self.current.values[label]
        self.append_sentence(name)

    def append_sentence(self, name):
        path = self.rng.choice(TEXTS)
        self.set_files(**{path: self.current.files[path] + self.format_sentence(name)})

    def remove_sentence(self, name):
        self.set_files(**{p: re.sub(f"Remark {name}.*\n", "", self.current.files[p]) for p in TEXTS})

    def move_and_retype_sentence(self):
        if names := list(self.list_sentences(self.current)):
            self.remove_sentence(name := self.rng.choice(names))
            self.append_sentence(name)

    def remove_stale_sentences(self):
        for name in self.list_stale_ids():
            self.remove_sentence(name)

    def list_stale_ids(self):
        values = self.current.values.items()
        return [name for name in self.list_sentences(self.current) if self.sentences[name] not in values]

    def run_command(self, function):
        """Write the current version to the book, call `function`, and read the book back."""
        files = self.current.files
        self.book.write(files).programs["a"] = format_output(self.current.values)
        if not files[LOCK]:
            os.unlink(self.book.root / LOCK)
        result = function()
        tree = self.book.read_tree()
        self.set_files(**{name: tree.get(name, b"").decode() for name in files})
        return result

    def record_bindings(self):
        golden = self.current.files[GOLDEN]
        names = self.list_sentences(self.current)
        printed = {name for name in names if format_output(dict([self.sentences[name]])) in golden}
        self.current = replace(self.current, bound_ids=self.current.bound_ids | printed)

    def run_lock(self):
        self.record_bindings()
        self.run_command(self.book.run_lock)

    def run_update(self):
        self.record_bindings()
        self.run_command(self.book.update_in_process)
        self.record_bindings()

    def commit_and_switch(self):
        if "<<<<<<<" not in self.current.files[LOCK]:
            self.current, self.other = self.other, self.current

    def merge(self):
        if "<<<<<<<" in self.current.files[LOCK]:
            return
        sides = self.current, self.base, self.other
        values = {
            label: (self.other if self.current.values[label] == value else self.current).values[label]
            for label, value in self.base.values.items()
        }
        files = {
            GOLDEN: format_output(values),
            LOCK: self.merge_file(LOCK, sides),
            **{path: self.merge_file(path, sides, "--union") for path in TEXTS},
        }
        # A merge loses a binding that one side pruned and the other did not touch. `count` prevents that,
        # unless that side moved or replaced a sentence without a net change in the lock.
        untracked_ids = self.list_untracked_ids(self.current) | self.list_untracked_ids(self.other)
        self.current = Version(values, files, (self.current.bound_ids | self.other.bound_ids) - untracked_ids)
        self.run_lock()
        self.base = self.other = self.current

    def list_untracked_ids(self, side):
        """Return the sentences that `side` wrote or moved without adding an entry for their value."""
        added_entries = set(side.files[LOCK].splitlines()) - set(self.base.files[LOCK].splitlines())
        return {
            name
            for name, path in self.list_sentences(side).items()
            if side.files[path] != self.base.files[path]
            and not any(f"{self.sentences[name][1]:.4f}" in entry for entry in added_entries)
        }

    def merge_file(self, name, sides, *options):
        paths = [self.book.root.parent / str(index) for index in range(3)]
        for path, side in zip(paths, sides, strict=True):
            path.write_bytes(side.files[name].encode())
        return subprocess.run(
            ["git", "merge-file", "-p", *options, *paths], capture_output=True
        ).stdout.decode()

    def check_property(self):
        (result,) = self.run_command(self.book.verify_in_process)
        is_stale = not self.current.bound_ids.isdisjoint(self.list_stale_ids())
        assert result.exit_status or not is_stale, self.current
        is_output_current = self.current.files[GOLDEN] == format_output(self.current.values)
        self.stale_count += is_stale and is_output_current
        self.pass_count += not result.exit_status


@needs_git
@pytest.mark.parametrize("first_seed", [0, 1000])
def test_verify_never_passes_with_a_stale_bound_number(stub_book, first_seed):
    stale_count = pass_count = 0
    for seed in range(first_seed, first_seed + int(os.environ.get("SEQUENCES", "5"))):
        simulation = Simulation(stub_book, seed)
        actions = [
            *[simulation.add_sentence, simulation.run_lock, simulation.run_update] * 2,
            simulation.edit_code,
            simulation.regenerate_by_hand,
            simulation.move_and_retype_sentence,
            simulation.remove_stale_sentences,
            simulation.commit_and_switch,
            simulation.merge,
        ]
        for action in simulation.rng.choices(actions, k=STEP_COUNT):
            action()
            simulation.check_property()
        stale_count += simulation.stale_count
        pass_count += simulation.pass_count
    assert min(stale_count, pass_count) >= 10  # Both sides of the property were exercised.
