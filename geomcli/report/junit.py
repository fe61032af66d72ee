"""The --junit report."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from geomcli.core.paths import format_path
from geomcli.core.results import CommandResult
from geomcli.report.chapter import format_chapter, format_known
from geomcli.report.diagnostics import format_undeclared
from geomcli.report.report_file import FileReporter
from geomcli.report.terminal import NOTHING_COMPARED
from geomcli.report.text import View, escape_unprintable, format_count, join_rows


class JunitReporter(FileReporter):
    signature = b'<testsuite name="geomcli '

    def render_result(self, result: CommandResult) -> bytes:
        suite = Element("testsuite", name=f"geomcli {result.command}", time=f"{result.seconds:.3f}")
        for chapter in result.chapters:
            case = add_test_case(suite, chapter.name, chapter.seconds)
            if chapter.exit_status:
                failure = SubElement(case, "error" if chapter.errors else "failure", message=chapter.status)
                failure.text = join_rows(
                    [*format_chapter(chapter, View()), [(result.get_environment(chapter), "")]]
                )
            elif chapter.known:
                skipped = SubElement(
                    case, "skipped", message=format_count(len(chapter.known), "known failure")
                )
                skipped.text = join_rows(format_known(chapter, View()))
        for entry in result.known_files:
            SubElement(
                add_test_case(suite, entry.document), "skipped", message=f"known failure: {entry.kind}"
            )
        for path in result.failing_orphans:
            SubElement(
                add_test_case(suite, format_path(path)),
                "failure",
                message="orphan: no chapter owns this file",
            )
        for path in result.undeclared:
            failure = SubElement(
                add_test_case(suite, format_path(path)), "failure", message="changed while chapters ran"
            )
            failure.text = join_rows(format_undeclared(path, result.root))
        if result.compared_nothing:
            SubElement(add_test_case(suite, "something was compared"), "failure", message=NOTHING_COMPARED)
        return serialize_suite(suite)

    def render_error(self, command: str, message: str) -> bytes:
        suite = Element("testsuite", name=f"geomcli {command}")
        lines = list(map(escape_unprintable, message.split("\n")))
        SubElement(add_test_case(suite, command), "error", message=lines[0]).text = "\n".join(lines)
        return serialize_suite(suite)


def serialize_suite(suite: Element) -> bytes:
    for attribute, query in ("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error"):
        suite.set(attribute, str(len(suite.findall(query))))
    if skipped := suite.findall("*/skipped"):
        suite.set("skipped", str(len(skipped)))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return content + b"\n"


def add_test_case(suite: Element, name: str, seconds: float = 0) -> Element:
    return SubElement(
        suite, "testcase", classname="geomcli", name=escape_unprintable(name), time=f"{seconds:.3f}"
    )
