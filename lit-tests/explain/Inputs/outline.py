"""Reads a page on stdin, checks that it is well formed and self-contained, and prints what it shows, an element a line."""

import sys
from html.parser import HTMLParser

TAGS = """html head meta title style body header nav main section article h1 h2 h3 h4 p a b small span div
code pre ul li dl dt dd label meter details summary figure figcaption svg g rect path text"""
SHOWN = {"title", "h3", "h4", "p", "li", "dd", "figcaption", "summary", "pre"}


class Outline(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open: list[tuple[str, dict[str, str | None], list[str]]] = []
        self.ids: set[str] = set()
        self.links: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        assert tag in TAGS.split(), tag
        assert not any(name.startswith("on") or name in ("src", "style") for name in attributes), attrs
        if name := attributes.get("id"):
            assert f"#{name}" not in self.ids, name
            self.ids.add(f"#{name}")
        if link := attributes.get("href"):
            self.links.add(link)
        if tag == "rect":
            assert all(0 < float(attributes[side] or "") <= 200 for side in ("width", "height")), attrs
            if attributes["class"] == "slab" and "x" not in attributes:
                print(f"box: {attributes['width']} by {attributes['height']}")
        if tag != "meta":
            self.open.append((tag, attributes, []))

    def handle_data(self, data: str) -> None:
        for _, _, text in self.open:
            text.append(data)

    def handle_endtag(self, tag: str) -> None:
        opened, attributes, pieces = self.open.pop()
        assert opened == tag, (opened, tag)
        text, classes = "".join(pieces), attributes.get("class") or ""
        if tag == "style":
            assert "url(" not in text and "@import" not in text
        elif "data-line" in attributes:
            print(f"line {attributes['data-line']} [{classes}]: {text}")
        elif "verdict" in classes:
            print(f"verdict: {text}")
        elif tag in SHOWN:
            print(f"{tag}: {text}")


outline = Outline()
outline.feed(sys.stdin.read())
assert not outline.open and outline.ids, "the page is incomplete"
assert outline.links <= outline.ids, outline.links - outline.ids
