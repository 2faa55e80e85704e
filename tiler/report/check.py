"""A verdict as text, as JUnit XML, and as GitHub's annotations."""

from collections.abc import Iterator
from xml.etree import ElementTree

from tiler.checks.capacity import memory_title
from tiler.checks.verdict import Checked, Finding, Verdict
from tiler.ir.words import plural, printable
from tiler.report.plan import pairs
from tiler.report.text import WIDTH, Line, packed, wrap

INDENT = "    "
STYLES = {"error": "bold red", "warning": "bold yellow", "ok": "green", "FAIL": "bold red"}


def verdict_screen(verdict: Verdict, strict: bool) -> list[Line]:
    lines: list[Line] = []
    for finding in verdict.findings:
        head = f"{printable(finding.file)}:{finding.line}: "
        kind = f"{finding.severity}[{finding.rule}]"
        lines.append(
            [
                (head, "bold"),
                (kind, STYLES[finding.severity]),
                (f": {_format_headline(finding)}", ""),
            ]
        )
        lines += [[(INDENT + text, "")] for text in _list_details(finding)]
        lines.append([])
    for kernel, found in _group_by_kernel(verdict):
        failed = any(strict or finding.severity == "error" for finding in found)
        status = "FAIL" if failed else "ok"
        head, *rest = packed(_list_facts(kernel), WIDTH - 6, ", ")
        lines.append([(f"{status:<6}", STYLES[status]), (head, "")])
        rest += [text for note in kernel.notes for text in wrap(note, WIDTH - 6)]
        lines += [[(" " * 6 + text, "dim")] for text in rest]
    return [*lines, [(_tally(verdict, strict), "bold")]]


def _format_headline(finding: Finding) -> str:
    return printable(finding.headline or finding.message)


def _list_details(finding: Finding) -> list[str]:
    lines: list[str] = []
    width = WIDTH - len(INDENT)
    if finding.points:
        at = ["at", *pairs(finding.values)] if finding.values else []
        lines += packed([f"on {finding.chip}", *at], width, " ")
    if finding.derived:
        lines += packed(["where", *pairs(finding.derived)], width, " ")
    longest = max((len(buffer["name"]) for buffer in finding.buffers), default=0)
    for buffer in finding.buffers:
        size = f"{buffer['count'] * buffer['bytes']:,} B"
        lines.append(f"  {buffer['name']:<{longest}}  {size:>11}  {buffer['formula']}")
    if finding.points > 1:
        outcome = "fail" if finding.severity == "error" else "get this warning"
        words = [f"{finding.failing_points:,} of {finding.points:,} points {outcome}"]
        if finding.worst:
            moved = {n: v for n, v in finding.worst["values"].items() if finding.values.get(n) != v}
            words = [f"{words[0]}; the worst is {finding.worst['excess']:,} over, at"]
            words += pairs(moved)
        lines += packed(words, width, " ")
    if finding.fix:
        lines += wrap(f"fix: {finding.fix}", width)
    return list(map(printable, lines))


def _list_facts(kernel: Checked) -> list[str]:
    facts = [printable(f"{kernel.file} on {kernel.chip}")]
    if kernel.points > 1:
        facts.append(plural(kernel.points, "point"))
    for memory, use in kernel.memory.items():
        if use["used"]:
            facts.append(f"{memory_title(memory)} {use['used']:,} of {use['capacity']:,} B")
    return facts


def _tally(verdict: Verdict, strict: bool) -> str:
    files = {kernel.file for kernel in verdict.kernels}
    unread = sum(finding.chip is None for finding in verdict.findings)
    errors = sum(finding.severity == "error" for finding in verdict.findings)
    warnings = len(verdict.findings) - errors
    text = f"{plural(len(files), 'file')} checked"
    if unread:
        text += f", {unread:,} unreadable"
    text += f": {plural(errors, 'error')}, {plural(warnings, 'warning')}"
    return f"{text} (which --strict fails)" if strict and warnings else text


def _group_by_kernel(verdict: Verdict) -> Iterator[tuple[Checked, list[Finding]]]:
    found: dict[tuple[str, str | None], list[Finding]] = {}
    for finding in verdict.findings:
        found.setdefault((finding.checked, finding.chip), []).append(finding)
    return ((kernel, found.get((kernel.file, kernel.chip), [])) for kernel in verdict.kernels)


def _format_in_full(finding: Finding) -> str:
    return "\n".join([_format_headline(finding), *_list_details(finding)])


def format_junit(verdict: Verdict, strict: bool) -> str:
    """A test case for each file on each chip. A file that cannot be read is an error."""
    suite = ElementTree.Element("testsuite", name="tiler check")
    cases = [(kernel.file, kernel.chip, found) for kernel, found in _group_by_kernel(verdict)]
    cases += [(each.checked, "", [each]) for each in verdict.findings if each.chip is None]
    for file, chip, found in cases:
        name = printable(f"{file} on {chip}" if chip else file)
        case = ElementTree.SubElement(
            suite, "testcase", classname="tiler", name=name, file=printable(file)
        )
        text = "\n\n".join(
            f"{printable(f.file)}:{f.line}: {f.severity}[{f.rule}]: {_format_in_full(f)}"
            for f in found
        )
        first = next((each for each in found if strict or each.severity == "error"), None)
        if first:
            tag = "failure" if chip else "error"
            ElementTree.SubElement(
                case, tag, type=first.rule, message=_format_headline(first)
            ).text = text
        elif found:
            ElementTree.SubElement(case, "system-out").text = text
    root = ElementTree.Element("testsuites")
    root.append(suite)
    for count, path in (("tests", "*"), ("failures", "*/failure"), ("errors", "*/error")):
        for element in (root, suite):
            element.set(count, str(len(suite.findall(path))))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode")


def format_github(verdict: Verdict, strict: bool) -> str:
    """Workflow commands, which show each finding on its line of a pull request."""

    def escape(text: str, more: str = "") -> str:
        return "".join(f"%{ord(c):02X}" if c in "%\r\n" + more else c for c in text)

    lines = [
        f"::{'error' if strict else f.severity} file={escape(f.file, ':,')},line={f.line},"
        f"title=tiler {f.rule}::{escape(_format_in_full(f))}"
        for f in verdict.findings
    ]
    return "\n".join([*lines, _tally(verdict, strict)])
