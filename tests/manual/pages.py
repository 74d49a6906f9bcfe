"""Reads the manual's pages into their blocks, code spans, links and anchors."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Block:
    kind: str
    text: str
    line: int
    # What the page says that it prints: a `text` block straight after it.
    output: str | None = None

    @property
    def file_name(self):
        """The file that the block stands for, if its first line is a comment that holds only a name."""
        named = re.match(r"(?://|#) ([\w/-]+\.\w+)\n", self.text)
        return named and named[1]


class Page:
    def __init__(self, path, text=None):
        self.path = path
        self.tokens = MarkdownIt("commonmark").enable("table").parse(text or path.read_text(encoding="utf-8"))
        self.inline = [child for token in self.tokens for child in token.children or []]

    @cached_property
    def blocks(self):
        blocks = []
        for before, token in zip([None, *self.tokens], self.tokens):
            if token.info == "text" and before and before.info in ("sh", "python"):
                blocks[-1].output = token.content
            elif token.type in ("fence", "code_block"):
                blocks.append(Block(token.info, token.content, token.map[0] + 1))
        return blocks

    @property
    def spans(self):
        return [token.content for token in self.inline if token.type == "code_inline"]

    @property
    def links(self):
        """Those that stay inside the project."""
        targets = [token.attrs.get("href") or token.attrs.get("src") for token in self.inline]
        return [target for target in targets if target and "://" not in target]

    @property
    def anchors(self):
        """As GitHub names them."""
        headings = [text.content for token, text in zip(self.tokens, self.tokens[1:]) if token.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


PAGES = [Page(path) for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]]
