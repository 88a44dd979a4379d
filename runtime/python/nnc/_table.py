"""Tables for notebooks. Whatever a cell holds stays text."""

import html
from collections.abc import Iterable


def escape(value: object) -> str:
    # Jupyter would typeset between two dollar signs, unless they are in a `code` element.
    text = html.escape("" if value is None else str(value))
    return f"<code>{text}</code>" if "$" in text or "\\" in text else text


def html_table(header: Iterable[str], rows: Iterable[Iterable[object]], caption: str = "") -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        start = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{start}{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    return f"<table>{title}<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def html_block(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>" if text else ""
