"""The README and the manual, taken apart into code blocks, commands, inline code and links."""

import re
import textwrap
from dataclasses import dataclass

from harness import ROOT

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
# A command goes on after a line that ends in \, and over lines that are indented or close a group.
COMMAND = r"(?:.*\\\n)*.*\n(?:(?:[ \t]+\S|\}|done\b|fi\b).*\n)*"


@dataclass(frozen=True)
class Step:
    """A command, with what the page shows it to print, or a whole block in another language."""

    language: str
    text: str
    where: str
    shown: str = ""


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.text = path.read_text()
        self.prose = FENCE.sub("", self.text)

    def steps(self):
        """All that its code blocks hold, but for those marked `text`."""
        for fence in FENCE.finditer(self.text):
            language, text = fence[2], textwrap.dedent(fence[3])
            where = f"{self.name}:{len(self.text[: fence.start()].splitlines()) + 1}"
            if language == "sh":
                for command in re.findall(rf"^(?=[^#\s]){COMMAND}", text, re.M):
                    yield Step("sh", command.strip(), where)
            elif language == "console":
                assert text.startswith("$ "), f"{where}: a console block starts with a command"
                for part in re.split(r"^\$ ", text, flags=re.M)[1:]:
                    command, shown = re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", part).groups()
                    yield Step("sh", command, where, shown)
            elif language != "text":
                yield Step(language, text, where)

    def spans(self):
        """Its inline code."""
        return [span.replace("\\|", "|") for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))

    def anchors(self):
        """Its headings, as GitHub spells them in a link."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


PAGES = [
    Page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
]
