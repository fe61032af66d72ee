"""Test how `verify`, `update` and `review` handle output lines that the prose quotes."""

import json
import random
import sys
from textwrap import indent

import pytest
from conftest import scale_chapter_count
from prose_book import SUM_LINE, write_changed_book, write_prose_book

OLD_OUTPUT = """SUMMARY demo: ball_radius=1.1180 share=61% closed=True
the mean of the sample is -0.6056
the error is 0.25
run 1 ends with a loss of 0.125
run 2 ends with a loss of 0.250
n = 10
k = 3
표본의 평균은 모두 합쳐 0.4512
"""
VALUE_REPLACEMENTS = {
    "1.1180": "1.2247",
    "61": "58",
    "True": "False",
    "0.6056": "0.7071",
    "is 0.25": "is 0.5",
    "0.125": "0.375",
    "0.250": "0.875",
    "= 10": "= 20",
    "0.4512": "0.4",
}
TEXT_WITH_QUOTATIONS = """\ufeff\\begin{verbatim}
    the mean of the sample is -0.6056
    the error is 0.25
\\end{verbatim}
It ends with \\texttt{SUMMARY demo: ball\\_radius=1.1180 share=61\\% closed=True}.
Or plainly, SUMMARY demo: ball_radius=1.1180 share=61% closed=True.
print(f"run {i} ends with a loss of {loss}")
#> run 2 ends with a loss of 0.250
We find ``the mean  of the sample is −0.6056,'' as it should be.
결과는 「표본의 평균은 모두 합쳐 0.4512」이다.
It prints:
> n = 10
> k = 3
"""
TEXT_WITHOUT_QUOTATIONS = """Suppose the error is 0.25, or that the error is 0.9.

the error is 0.7

print("the mean of the sample is -0.6056")
x = f"run 7 ends with a loss of 0.9"
```python
n = 10
k = 4
```
The radius is $1.1180$, the mean −0.6056; neither 11.1180 nor 1.11805 is cited.
"""
TABLE_TEMPLATE = "results for the whole test set\n{}done after {} rounds"


def replace_values(text):
    for old, new in VALUE_REPLACEMENTS.items():
        text = text.replace(old, new)
    return text


def format_error_rows(*pairs):
    return "".join(f"with {point_count} points the error is {error}\n" for point_count, error in pairs)


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_update_rewrites_only_the_changed_quotations(book, line_ending):
    text = (TEXT_WITH_QUOTATIONS + TEXT_WITHOUT_QUOTATIONS).replace("\n", line_ending)
    assert write_prose_book(book, text, OLD_OUTPUT).lock().get_chapter_reports("verify", "a")["a"][
        "counts"
    ] == {"quotations": 9, "unchecked": 3}
    chapter = write_prose_book(book, text, OLD_OUTPUT, replace_values(OLD_OUTPUT)).get_chapter_reports(
        "update", "a", status=1
    )["a"]
    assert book.read_bytes("t.tex").decode() == (
        replace_values(TEXT_WITH_QUOTATIONS) + TEXT_WITHOUT_QUOTATIONS
    ).replace("\n", line_ending)
    assert {(citation["line"], citation["number"]) for citation in chapter["citations"]} == {
        (14, "0.25"),
        (18, "-0.6056"),
        (24, "1.1180"),
        (24, "−0.6056"),
    }
    book.verify(1, "t.tex:24: cites 1.1180, now 1.2247")


def test_quotation_of_no_old_output_fails_with_the_actual_line_and_is_not_rewritten(book):
    text = "Intro.\n> run 2 ends with a loss of 0.999\n"
    (difference,) = write_prose_book(book, text, OLD_OUTPUT).get_chapter_reports("verify", "a", status=1)[
        "a"
    ]["differences"]
    assert (difference["path"], difference["line"], difference["actual"]) == (
        "t.tex",
        2,
        "run 2 ends with a loss of 0.250",
    )
    assert "not_quotations" in book.run("update", "a", status=1).text
    assert book.read_bytes("t.tex").decode() == text
    write_prose_book(book, text, OLD_OUTPUT, extra='not_quotations = ["0.999"]').run("verify", "a")


def test_update_rewrites_reworded_and_reindented_lines(book):
    old, new = (
        "the mean of the sample is 0.25\n   9 rows are in the table\n",
        "a new first line\nthe average of the sample is 0.5\n  10 rows are in the table\n",
    )
    write_prose_book(book, old, old, new).run("update", "a")
    assert book.read_bytes("t.tex").decode() == new.partition("\n")[2]


@pytest.mark.parametrize(
    "new",
    [
        format_error_rows((20, 0.3), (40, 0.1)),
        format_error_rows((20, 0.3), (10, 0.6)),
        format_error_rows((5, 0.9), (11, 0.6), (21, 0.3)),
        "something else entirely\n",
    ],
    ids=["shifted", "swapped", "inserted", "gone"],
)
def test_ambiguously_mapped_quotation_fails_and_is_not_rewritten(book, new):
    text = format_error_rows((10, 0.5))
    assert (
        "t.tex:1"
        in write_prose_book(book, text, format_error_rows((10, 0.5), (20, 0.2)), new)
        .run("update", "a", status=1)
        .text
    )
    assert book.read_bytes("t.tex").decode() == text
    assert "t.tex:1" in book.run("verify", "a", status=1).text


def test_update_preserves_a_quotation_of_another_chapter(book):
    text = format_error_rows((1, 0.5), (2, 0.5))
    book.write_scripts(
        'text = ["t.md"]',
        a=f"print(end={format_error_rows((1, 0.7))!r})",
        b=f"print(end={format_error_rows((2, 0.5))!r})",
    )
    book.write(
        {
            "t.md": text,
            "golden/a.txt": format_error_rows((1, 0.5)),
            "golden/b.txt": format_error_rows((2, 0.5)),
        }
    )
    book.run("update", "a")
    assert book.read_bytes("t.md").decode() == format_error_rows((1, 0.7), (2, 0.5))
    book.run("verify", "--all")


def test_undecodable_text_prevents_the_golden_update(book):
    write_prose_book(book, "é".encode("latin-1"), OLD_OUTPUT, replace_values(OLD_OUTPUT))
    assert "t.tex:1: is not UTF-8" in book.run("update", "a", status=3).text
    assert book.read_bytes("golden/a.txt").decode() == OLD_OUTPUT


def test_update_rewrites_a_quotation_in_the_page_that_prints_it(book):
    page = "```python\nprint('the sum of the rows is', 1 + 2)\n```\n```output\nthe sum of the rows is %d\n```\nSo `the sum of the rows is %d`.\n"
    book.write({"chapters.toml": '[chapters.m]\nmarkdown = "m.md"\ntext = ["m.md"]', "m.md": page % (7, 7)})
    book.run("update", "m")
    assert book.read_bytes("m.md").decode() == page % (3, 3)


@pytest.mark.parametrize(
    "template",
    ["model 1 turns out {}: {}\nmodel 2 turns out {}: {}\n", "A is {} at {} or so\nB is {} at {} or so\n"],
)
def test_rows_that_swap_words_are_not_mapped_to_each_other(book, template):
    old = template.format("quite good", 0.9, "very very poor", 0.1)
    new = template.format("very very poor", 0.2, "quite good", 0.8)
    first_line = old.splitlines()[0]
    assert "t.tex:1" in write_prose_book(book, first_line, old, new).run("update", "a", status=1).text
    assert book.read_bytes("t.tex").decode() == first_line


def test_unclosed_output_fence_prevents_quotation_rewrites(book):
    page = "```python\nprint('the sum of the rows is 3')\n```\n```output\nthe sum of the rows is 7\n"
    book.write_page(page, 'text = ["t.md"]').write({"t.md": "the sum of the rows is 7\n"})
    book.assert_update_writes_nothing(1, "never closed")


@pytest.mark.parametrize(
    "template",
    ["{}", "> {}", "It says `{}`.", 'It says "{}."', "\\verb|{}|", "<code>{}</code>", "| a | {} |"],
)
@pytest.mark.parametrize("line", [SUM_LINE, "SUMMARY a: x=%s"])
def test_update_rewrites_a_delimited_quotation(book, template, line):
    text = f"Some prose goes first.\n\n{template}\n"
    write_changed_book(book, line % 12, line % 13, text.format(line % 12)).update()
    assert book.read_text("t.md") == text.format(line % 13)


@pytest.mark.parametrize(
    "template",
    ["We saw that {}, as Gauss did.", "As Gauss once saw,\n{}\nwhich is fifty pairs.", "\\emph{{{}}}"],
)
def test_undelimited_quotation_requires_review(book, template):
    text = template.format(SUM_LINE % 12)
    write_changed_book(book, SUM_LINE % 12, SUM_LINE % 13, text).update(1, "geomcli review")
    assert book.read_text("t.md") == text
    assert book.read_text("golden/a.txt") == SUM_LINE % 13 + "\n"
    book.verify(1, "t.md:", "geomcli review").run_review("y\n").verify()
    assert book.read_text("t.md") == template.format(SUM_LINE % 13)


def test_short_quotation_requires_review(book):
    write_changed_book(book, "loss: 12", "loss: 13", "It says `loss: 12`.").update(1)
    book.run_review("y\n").verify()
    assert book.read_text("t.md") == "It says `loss: 13`."


@pytest.mark.parametrize("number", ["10,000", "10^5", "10k", "10{,}000", "10/3"])
def test_prefix_of_a_longer_number_is_not_rewritten(book, number):
    text = f"`{SUM_LINE % number}` and `SUMMARY a: x={number}`\n"
    write_prose_book(book, text, f"{SUM_LINE % 10}\nSUMMARY a: x=10\n", f"{SUM_LINE % 25}\nSUMMARY a: x=25\n")
    book.update(1)
    assert book.read_text("t.tex") == text


def test_rewritten_quotation_preserves_its_line_breaks(book):
    text = '> It says "the sum of all\n> the rows is %s", and\n> SUMMARY a: x=1\n> y=%s.\n'
    output = SUM_LINE + "\nSUMMARY a: x=1 z=3 y=%s"
    write_changed_book(book, output % (12, 2), output % (13, 4), text % (12, 2)).update()
    assert book.read_text("t.md") == text % (13, 4)
    book.edit("t.md", "y=4", "w=4").verify(1, "t.md:3")


def test_update_replaces_a_complete_block_but_not_a_partial_one(book):
    old, new = TABLE_TEMPLATE.format("1 0.5\n2 0.3\n", 2), TABLE_TEMPLATE.format("2 0.3\n3 0.2\n4 0.1\n", 3)
    book = write_changed_book(
        book, old, new, indent(old, "    ") + "\n\nIts rows:\n\n> results for the whole test set\n> 1 0.5\n"
    )
    book.update(1, "t.md:10")
    assert book.read_text("t.md").startswith(indent(new, "    ") + "\n\n")
    assert book.read_text("t.md").endswith("> 1 0.5\n")


def test_manually_edited_block_is_not_partially_rewritten(book):
    old, new = (f"{SUM_LINE % number}\nleft: inside\nthe other sum comes to {number}" for number in (12, 13))
    text = old.replace("inside", "outside")
    write_changed_book(book, old, new, old).write({"t.md": text}).update(1, "t.md:1", "t.md:2", "t.md:3")
    assert book.read_text("t.md") == text


def test_review_offers_no_rewrite_for_a_line_that_two_chapters_printed(book):
    book.write_scripts('text = ["t.md"]', a=f"print({SUM_LINE % 12!r})", b=f"print({SUM_LINE % 12!r})")
    book.write({"t.md": SUM_LINE % 12})
    book.update().edit("a.py", "12", "13").update(1).verify(1, "t.md:1")
    assert b"[y]" not in book.run_review("y\n", status=1).last_review.stdout
    assert book.run_review("k\n").verify().read_text("t.md") == SUM_LINE % 12


def test_kept_quotation_is_not_reported_again(book):
    write_changed_book(book, SUM_LINE % 12, SUM_LINE % 13, f"Once {SUM_LINE % 12}, we said.")
    book.update(1).run_review("k\n").verify().update()
    book.edit("a.py", "13", "14").update().edit("t.md", "12", "14").update()
    assert "ignore" not in book.read_text("geomcli.lock")


@pytest.mark.parametrize(
    "template", ["model: {0}\nthe test error is {1}", "the test error is {1}\nfor {0}", "Is {0} good?\n{1}"]
)
def test_block_is_stale_when_its_lines_are_no_longer_adjacent(book, template):
    def format_output(*errors):
        return "\n".join(template.format(*row) for row in zip(["ridge", "lasso"], errors, strict=True))

    old, new = format_output(0.1234, 0.5678), format_output(0.5678, 0.1234)
    write_changed_book(book, old, new, f"```\n{old}\n```\n").update(1).verify(1, "t.md:")
    book.write({"t.md": f"```\n{new}\n```\n"}).lock().verify()


def test_only_the_changed_one_of_two_equal_lines_is_stale(book):
    text = "test of the first lemma\nthe check has passed\ntest of the second lemma\nthe check has %s"
    write_changed_book(book, text % "passed", text % "FAILED", text % "passed").update(1)
    (difference,) = book.get_chapter_reports("verify", "a", status=1)["a"]["differences"]
    assert (difference["line"], difference["actual"]) == (4, "the check has FAILED")
    book.write({"t.md": text % "FAILED"}).lock().verify()


@pytest.mark.parametrize(("old", "new"), [("[[1 2]\n [3 4]]", "[[2 4]\n [6 8]]"), ("[2, 3, 5]", "[2, 3, 7]")])
def test_numeric_block_is_stale_after_the_output_changes(book, old, new):
    text = f"```text\n{old}\n```\n"
    assert write_changed_book(book, old, new, text).update(1, "t.md:2").verify(1).read_text("t.md") == text
    book.write({"t.md": f"```text\n{new}\n```\n"}).lock().verify()


@pytest.mark.parametrize(
    "text",
    [
        "So the sum of all the rows is~%s.",
        "So the sum of all the rows is $%s$.",
        "So the sum of all the rows is **%s**.",
        "\\texttt{the\\ sum\\ of\\ all\\ the\\ rows\\ is\\ %s}",
        "The sum of all the rows is %s.",
    ],
)
def test_stale_quotation_is_detected_through_inline_markup(book, text):
    write_changed_book(book, SUM_LINE % 42, SUM_LINE % 57, text % 42).update(1, "t.md:1")
    book.run_review("y\n").verify()
    assert book.read_text("t.md") == text % 57


@pytest.mark.parametrize(("environment", "status"), [("quote", 1), ("verbatim", 0)])
def test_latex_special_characters_are_written_only_into_verbatim(book, environment, status):
    old, new = "the final share is 5 units", "the final share is 5% of all_units"
    text = f"\\begin{{{environment}}}\n{old}\n\\end{{{environment}}}\n"
    write_changed_book(book, old, new, text, name="t.tex").update(status)
    assert book.read_text("t.tex") == (text if status else text.replace(old, new))


def test_update_does_not_widen_a_grid_table_cell(book):
    text = f"+{'-' * 35}+\n| ``{SUM_LINE % 9}`` |\n+{'-' * 35}+\n"
    write_changed_book(book, SUM_LINE % 9, SUM_LINE % 10, text, name="t.rst")
    book.update(1)
    assert book.read_text("t.rst") == text


def test_ansi_escapes_are_stripped_from_a_quoted_line(book):
    line = "\x1b[1;31m" + SUM_LINE + "\x1b[0m"
    write_changed_book(book, line % 12, line % 13, SUM_LINE % 12)
    book.update()
    assert book.read_text("t.md") == SUM_LINE % 13


PROSE_TEMPLATES = [
    "{line}",
    "It prints `{line}`.",
    "We saw that {line}, at last.",
    "So it is {value}.",
    "Or {value:.3f}.",
]


def test_random_output_changes_leave_each_quotation_and_citation_correct_or_failing(book):
    rng = random.Random(0)
    config, lines_by_chapter = "", {}
    for chapter_index in range(scale_chapter_count(60)):
        old = {key: rng.uniform(1, 9) for key in rng.sample(range(1, 9), 4)}
        new = {
            key: rng.choice([value, rng.uniform(1, 9)]) for key, value in old.items() if rng.random() < 0.8
        }
        new = dict(
            rng.sample([*new.items(), (9, 5.0)], len(new) + 1)
            if rng.random() < 0.3
            else [*new.items(), (9, 5.0)]
        )
        template = rng.choice(["the error is {1:.4f} at depth {0}", "depth {0} has an error of {1:.4f}"])
        references = [(key, rng.choice(PROSE_TEMPLATES)) for key in old]

        def format_prose(values, references=references, template=template):
            return [
                prose_template.format(
                    line=template.format(key, values[key]), value=float(f"{values[key]:.4f}")
                )
                if key in values
                else None
                for key, prose_template in references
            ]

        golden, output = (
            "".join(template.format(*row) + "\n" for row in values.items()) for values in (old, new)
        )
        config += f'[chapters.c{chapter_index}]\ncommand = [{json.dumps(sys.executable)}, "-S", "-c", {json.dumps(f"print(end={output!r})")}]\n'
        config += f'text = ["{chapter_index}.md"]\n'
        book.write(
            {
                f"golden/c{chapter_index}.txt": golden,
                f"{chapter_index}.md": "\n\nProse.\n\n".join(format_prose(old)),
            }
        )
        lines_by_chapter[chapter_index] = format_prose(old), format_prose(new)
    book.write({"chapters.toml": config}).update(1)
    chapters = book.get_chapter_reports("verify", "--all", "--full", status=1)
    rewritten_count = 0
    for chapter_index, (old_lines, expected_lines) in lines_by_chapter.items():
        failing_line_numbers = {
            difference["line"] for difference in chapters[f"c{chapter_index}"]["differences"]
        }
        for index, line in enumerate(book.read_text(f"{chapter_index}.md").split("\n")[::4]):
            assert line in (old_lines[index], expected_lines[index])
            assert line == expected_lines[index] or 4 * index + 1 in failing_line_numbers, (
                chapter_index,
                line,
            )
            rewritten_count += line != old_lines[index]
    assert rewritten_count
