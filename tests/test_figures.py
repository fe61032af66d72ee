"""Test the comparison of figures: declared files, a notebook's displays, and a runner's drawings."""

import base64
import io
import json
import os
import re
import tomllib

import pytest
from conftest import PROJECT_DIRECTORY, dedent_source
from notebooks import execute_in_kernel, format_notebook, make_cell, make_result, make_stream
from PIL import Image

PLOT = "import matplotlib.pyplot as plt\nplt.figure(figsize=(2, 1))\nplt.plot([1, 2, 3])\n"
CHART = "application/vnd.plotly.v1+json"


def create_png(level, **options):
    stream = io.BytesIO()
    Image.new("L", (4, 4), level).save(stream, "png", **options)
    return stream.getvalue()


def write_image_script(book, content, extra=""):
    return book.write_scripts(f'figures = ["f.png"]\n{extra}', a=f"open('f.png', 'wb').write({content!r})")


def make_image_bundle(level, **options):
    return {"image/png": base64.b64encode(create_png(level, **options)).decode(), "text/plain": "<Figure>"}


def make_output(data):
    return {"data": data, "metadata": {}, "output_type": "display_data"}


def format_displays(*bundles):
    return "".join(f"display({bundle!r}, raw=True)\n" for bundle in bundles)


def write_notebook(book, *cells, extra=""):
    return book.write_document("notebook", "n.ipynb", format_notebook(*cells), extra)


def read_outputs(book, cell_index=0):
    return json.loads(book.read_text("n.ipynb"))["cells"][cell_index]["outputs"]


def list_kinds(book, status=1):
    (report,) = book.get_chapter_reports("verify", "--all", status=status).values()
    return [difference["kind"] for difference in report["differences"]]


def simulate_upgrade(book, old_image):
    """Make the book look as if an older matplotlib had drawn `old_image` from the same code."""
    from geomcli.storage.run_logs import compute_portable_digest

    ((record,),) = tomllib.loads(book.read_text("geomcli.lock"))["figures"].values()
    book.edit("geomcli.lock", record["image"], compute_portable_digest(old_image))
    return book.edit("geomcli.lock", record["renderer"], "matplotlib 3.0.0 on linux x86_64")


def test_declared_figure_is_compared_by_its_pixels(book):
    write_image_script(book, create_png(10)).verify(1, "no stored image").update().verify(0, "1 figure")
    write_image_script(book, create_png(10, compress_level=0)).verify(0).assert_update_writes_nothing(0)
    assert list_kinds(write_image_script(book, create_png(11))) == ["figure"]
    assert book.update().verify(0).read_bytes("f.png") == create_png(11)


def test_written_image_is_compared_byte_for_byte(book):
    source = f"open('f.png', 'wb').write({create_png(10, compress_level=0)!r})"
    book.write_scripts('writes = ["f.png"]', a=source).write({"f.png": create_png(10)})
    assert list_kinds(book) == ["file"]


def test_invalid_stored_image_is_replaced_but_an_invalid_drawn_one_is_an_error(book):
    write_image_script(book, create_png(10)).write({"f.png": "text"}).verify(1, "The stored image is not")
    write_image_script(book.update(), b"text").assert_update_writes_nothing(3, "The drawn image is not")


def test_random_figure_is_not_stored_unless_comparison_is_disabled(book):
    source = "import os\nfrom PIL import Image\nImage.frombytes('L', (4, 4), os.urandom(16)).save('f.png')\nprint(1)"
    book.write_scripts('figures = ["f.png"]', a=source).assert_update_writes_nothing(
        1, "compare_figures = false"
    )
    book.write_scripts('figures = ["f.png"]\ncompare_figures = false', a=source).update().verify(0)
    assert "`compare_figures` is false" in book.run("verify", "a", "--unchecked").text


def test_figure_from_another_matplotlib_is_compared_by_content(book):
    book.write_scripts(
        'figures = ["f.png"]', a=PLOT + "plt.tight_layout(pad=1)\nplt.savefig('f.png')"
    ).update()
    simulate_upgrade(book, create_png(1)).write({"f.png": create_png(1)}).assert_update_writes_nothing(0)
    assert "compared by content only" in book.run("verify", "a", "--unchecked").text
    book.edit("a.py", "2, 3]", "2.02, 3]").verify(1, "is from matplotlib 3.0.0").edit("a.py", "2.02", "2")
    book.edit("a.py", "pad=1", "pad=0").verify(1, "f.png").edit("a.py", "pad=0", "pad=1")
    book.write({"f.png": create_png(2)}).verify(1, "f.png").write({"f.png": create_png(1)})
    book.run("update", "a", "--redraw")
    assert "content only" not in book.run("verify", "a", "--unchecked").text
    assert "3.0.0" not in book.read_text("geomcli.lock")


def test_pixels_decide_under_the_same_matplotlib(book):
    book.write_scripts('figures = ["f.png"]', a=PLOT + "plt.savefig('f.png')").update()
    renderer = tomllib.loads(book.read_text("geomcli.lock"))["figures"]["f.png"][0]["renderer"]
    simulate_upgrade(book, create_png(1)).write({"f.png": create_png(1)})
    book.edit("geomcli.lock", "matplotlib 3.0.0 on linux x86_64", renderer).verify(1, "f.png")


def test_matplotlib_warning_names_the_script(book):
    book.write_scripts('figures = ["f.png"]\nstderr = true', a=PLOT + "plt.title('책')\nplt.savefig('f.png')")
    book.edit("chapters.toml", "stderr", "replace = [['{book}', '']]\nstderr").update()
    assert book.read_text("golden/a.txt").startswith(f"{os.sep}a.py:5: UserWarning: Glyph")


def test_update_replaces_only_the_changed_image_of_a_cell(book):
    source = format_displays(make_image_bundle(1), make_image_bundle(2)) + "print(2)"
    stored = make_output(make_image_bundle(1, compress_level=0)), make_output(make_image_bundle(9))
    write_notebook(book, make_cell(source, make_stream("0\n"), *stored))
    assert list_kinds(book) == ["output", "figure"]
    first, second, stream = read_outputs(book.update().verify(0))
    assert (first, stream) == (stored[0], make_stream("2\n"))
    assert second["data"]["image/png"] == make_image_bundle(2)["image/png"]


def test_additional_image_differs_unless_comparison_is_disabled(book):
    cell = make_cell(
        format_displays(make_image_bundle(1), make_image_bundle(2)), make_output(make_image_bundle(3))
    )
    write_notebook(book, cell, extra="compare_figures = false").verify(0)
    assert list_kinds(write_notebook(book, cell)) == ["figure"]
    assert len(read_outputs(book.update().verify(0))) == 2


@pytest.mark.parametrize(
    "lost", [make_image_bundle(1), {CHART: {"data": []}}, {"text/html": "<b>a</b>", "text/plain": "a"}]
)
def test_lost_display_is_left_for_review(book, lost):
    cell = make_cell(
        format_displays(make_image_bundle(2)), make_output(lost), make_output(make_image_bundle(2))
    )
    write_notebook(book, cell).assert_update_writes_nothing(1, "no longer produces").run_review("y\n")
    assert len(read_outputs(book.verify(0))) == 1


def test_lost_image_after_an_unterminated_line_is_left_for_review(book):
    cell = make_cell("print('x', end='')", make_stream("x"), make_output(make_image_bundle(1)))
    write_notebook(book, cell).assert_update_writes_nothing(1, "no longer produces")


def test_lost_json_fails_although_its_text_matches(book):
    stored = make_output({CHART: {"y": [1]}, "text/plain": "<Chart>"})
    write_notebook(book, make_cell(format_displays({"text/plain": "<Chart>"}), stored)).verify(1, "chart")


def test_unchanged_chart_keeps_the_image_that_an_editor_added(book):
    stored = make_output({CHART: {"y": [1]}, "image/png": "AAAA"})
    cells = make_cell(format_displays({CHART: {"y": [1.0]}}), stored), make_cell("2", make_result("1"))
    assert read_outputs(write_notebook(book, *cells).update()) == [stored]


@pytest.mark.parametrize(("mark", "stored_text"), [("", "old"), ("# geomcli: abridged\n", "n...")])
def test_json_is_updated_with_its_text(book, mark, stored_text):
    source = mark + format_displays({CHART: {"y": [2]}, "text/plain": "new"})
    write_notebook(book, make_cell(source, make_output({CHART: {"y": [1]}, "text/plain": stored_text})))
    assert read_outputs(book.verify(1).update().verify(0))[0]["data"][CHART] == {"y": [2]}


def test_stored_figure_that_is_no_longer_drawn_fails(book):
    write_image_script(book, create_png(1)).edit("chapters.toml", "f.png", "*.png").update()
    book.write({"old.png": create_png(2)}).verify(1, "old.png: The run did not write it")


def test_display_that_is_not_compared_survives_an_update(book):
    script = make_output({"application/javascript": "start()"})
    write_notebook(book, make_cell("print(2)", script, make_stream("1\n"))).update()
    assert read_outputs(book) == [script, make_stream("2\n")]


def test_image_of_a_cell_with_a_failed_command_is_not_stored(book):
    cell = make_cell("!exit 1\n" + format_displays(make_image_bundle(2)), make_output(make_image_bundle(1)))
    write_notebook(book, cell).assert_update_writes_nothing(1, "does not record")


@pytest.mark.parametrize("text", [{}, {"text/plain": "<Chart>"}])
def test_json_display_is_compared_as_data(book, text):
    stored = make_output({CHART: {"id": "a1", "y": [1, 2]}, **text})
    extra = "varies = ['id = .*']"
    write_notebook(
        book, make_cell(format_displays({CHART: {"y": [1.0, 2], "id": "b2"}, **text}), stored), extra=extra
    )
    book.assert_update_writes_nothing(0).edit("n.ipynb", "1.0, 2]", "1.0, 3]").verify(1, ".y[1] = 3")
    assert read_outputs(book.update().verify(0))[0]["data"][CHART]["y"] == [1, 3]


@pytest.mark.parametrize(
    "script",
    [
        '(function(spec){vegaEmbed("ID", spec)})({"y": VALUE}, {})',
        'Plotly.newPlot( "ID", [{"y": VALUE}], {})',
    ],
)
def test_chart_in_a_script_is_compared_as_data(book, script):
    def create_bundle(element_id, value):
        return {"text/html": f"<script>{script}</script>".replace("ID", element_id).replace("VALUE", value)}

    stored = make_output(create_bundle("a", "true"))
    write_notebook(book, make_cell(format_displays(create_bundle("b", "true")), stored)).verify(0)
    write_notebook(book, make_cell(format_displays(create_bundle("b", "1")), stored)).verify(1, ".y = 1")
    book.update().verify(0)


def test_json_that_an_editor_added_is_listed(book):
    result = make_result("1")
    result["data"]["application/vnd.google.colaboratory.intrinsic+json"] = {"type": "int"}
    assert (
        "intrinsic+json data"
        in write_notebook(book, make_cell("1", result)).run("verify", "m", "--unchecked").text
    )


def test_notebook_renders_only_the_figures_whose_state_is_not_in_the_lock(book, tmp_path):
    counter = tmp_path / "render_count"
    count_renderings = f"""
        import sys
        def count(frame, event, _):
            if event == "call" and frame.f_code.co_qualname == "Figure.draw":
                open({str(counter)!r}, "a").write("x")
        sys.setprofile(count)
    """
    sources = (
        PLOT + "plt.show()",
        PLOT + "plt.grid()",
        "axes = plt.subplots(layout='constrained')[1]",
        "print(axes.get_position())",
    )
    cells = [make_cell(source, *outputs) for source, outputs, _ in execute_in_kernel(book.root, sources)]
    write_notebook(book, *cells[:2], extra=f"setup = {json.dumps(dedent_source(count_renderings))}").update()
    counter.write_text("")
    book.verify(0)
    assert not counter.read_text()
    book.edit("n.ipynb", "2, 3]", "2.02, 3]").verify(1, "pixels differ")
    assert counter.read_text()
    write_notebook(book, *cells).update().verify(0)


@pytest.fixture
def drawing_book(book):
    return book.write(
        {
            "chapters.toml": '[chapters.a]\nrunner = "plot:run"\nfigures = ["f.png"]\nparams = { size = 1 }\n',
            "plot/__init__.py": "def run(size: int = 1):\n    print('a')\n    return size\n",
            "plot/drawing.py": dedent_source("""
                from matplotlib.figure import Figure
                def figures(size):
                    figure = Figure(figsize=(size, 1))
                    figure.suptitle(open("title.txt").read())
                    return {"f": figure}
            """),
            "title.txt": "a\n",
            "unused.txt": "a\n",
        }
    )


def test_drawing_is_outdated_by_what_it_was_drawn_from(drawing_book):
    book = drawing_book.update().write({"unused.txt": "b\n", "title.txt": "a\r\n"}).verify(0, "1 figure")
    image = book.write({"title.txt": "a\n"}).read_bytes("f.png")
    for name, old, new, cause in [
        ("plot/drawing.py", "size, 1", "size, 2", "plot/drawing.py"),
        ("title.txt", "a", "b", "title.txt"),
        ("chapters.toml", "size = 1", "size = 2", "`params` or `env`"),
    ]:
        book.edit(name, old, new).verify(1, f"drawn before {cause} changed").edit(name, new, old)
    book.write({"matplotlibrc": ""}).verify(1, "matplotlibrc").root.joinpath("matplotlibrc").unlink()
    assert list_kinds(book.write({"f.png": create_png(1)})) == ["figure"]
    assert book.update().verify(0).read_bytes("f.png") == image


def test_drawing_needs_matplotlib_only_when_it_is_outdated(drawing_book):
    book = drawing_book.update().write({"matplotlib.py": "raise ImportError"})
    book.verify(0).assert_update_writes_nothing(0)
    book.edit("title.txt", "a", "b").assert_update_writes_nothing(3, "needs matplotlib")


def test_lock_keeps_figure_records_through_a_conflict_and_prunes_them(drawing_book):
    text = drawing_book.update().read_text("geomcli.lock")
    drawing_book.write({"geomcli.lock": f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n"})
    assert drawing_book.lock().read_text("geomcli.lock") == text
    assert (
        "geomcli.lock" not in drawing_book.edit("chapters.toml", 'figures = ["f.png"]', "").lock().read_tree()
    )


def test_builtin_figures_have_content_records():
    records = tomllib.loads((PROJECT_DIRECTORY / "geomcli.lock").read_text(encoding="utf-8"))["figures"]
    assert len(records) == 9 and all(record["content"] for (record,) in records.values())


@pytest.mark.parametrize(("pattern", "new"), [("image =", "picture ="), (r'params = "\w*"', "params = 1")])
def test_invalid_figure_record_is_an_error(drawing_book, pattern, new):
    text = re.sub(pattern, new, drawing_book.update().read_text("geomcli.lock"))
    drawing_book.write({"geomcli.lock": text}).verify(3, "geomcli.lock")


def test_outdated_drawing_suggests_update(drawing_book):
    drawing_book.update().edit("title.txt", "a", "b").verify(1, "accept it: geomcli update a")
