"""After random edits of a source, a line reference either names the same text or fails."""

import random

import pytest
from test_listings import write_text_book


@pytest.mark.parametrize("seed", range(15))
def test_reference_names_the_same_text_after_any_update(stub_book, seed):
    rng = random.Random(seed)
    lines = [f"v{rng.randrange(40)} = 1" for _ in range(15)]
    rows = rng.sample(range(15), 4)
    stub_book.programs["a"] = "1\n"
    write_text_book(stub_book, "".join(f"a.py:{row + 1}\n" for row in rows))
    stub_book.write({"a.py": "\n".join(lines)}).run_lock()
    expected = [lines[row] for row in rows]
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(lines))
        lines[offset : offset + rng.choice([0, 0, 0, 1])] = ["new = 1"] * rng.randrange(3)
    stub_book.write({"a.py": "\n".join(lines)}).update_in_process()
    failed_lines = {item.location.line for item in stub_book.verify_in_process()[0].diagnostics}
    for number, reference in enumerate(stub_book.read_text("b.md").split(), 1):
        row = int(reference.partition(":")[2]) - 1
        assert lines[row : row + 1] == [expected[number - 1]] or number in failed_lines
    assert len(failed_lines) < len(rows)
