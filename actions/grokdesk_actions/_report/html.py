"""A report as one HTML file that loads nothing and runs nothing."""

from base64 import b64encode
from hashlib import sha256
from html import escape

from markdown_it.tree import SyntaxTreeNode

from .charts import FONT_SIZE, INK, WIDTH, Panel, Stroke, Text, panels
from .document import PARSER, Chart, Document

STYLE = """
body { max-width: 48rem; margin: 3rem auto; padding: 0 1.25rem; color: #1c232b; background: #fff;
  font: 16px/1.55 system-ui, sans-serif; overflow-wrap: break-word }
h1, h2, h3 { line-height: 1.25; margin: 1.6em 0 .5em }
h1 { padding-bottom: .4em; border-bottom: 2px solid #0072b2 }
a { color: #0063a0 }
code { font: .88em ui-monospace, monospace }
pre { padding: .8em 1em; background: #f2f5f8; white-space: pre-wrap }
blockquote { margin: 1em 0; padding-left: 1em; border-left: 3px solid #dde2e8; color: #566170 }
.table { margin: 1em 0; overflow-x: auto }
table { min-width: 100%; border-collapse: collapse; font-size: .9em }
th, td { max-width: 24em; padding: .4em .7em; border-bottom: 1px solid #dde2e8; text-align: left;
  vertical-align: top }
th { background: #f2f5f8 }
.right { text-align: right } .center { text-align: center }
figure { margin: 1.5em 0 } figcaption { margin-bottom: .5em; font-weight: 600 }
@media print { th, td { overflow-wrap: anywhere } }
"""
# The hash admits the one style sheet above, and no other.
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; "
    f"style-src 'sha256-{b64encode(sha256(STYLE.encode()).digest()).decode()}'"
)


def render(document: Document) -> str:
    title = escape(document.title)
    body = "".join(_figure(b) if isinstance(b, Chart) else _node(b) for b in document.blocks)
    return f"""<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}</style>
</head>
<body dir="auto">
<h1>{title}</h1>
{body}
</body>
</html>
"""


def _node(node: SyntaxTreeNode) -> str:
    inside = "".join(map(_node, node.children))
    match node.type:
        case "link" | "image":
            url = escape(str(node.attrs.get("href") or node.attrs.get("src", "")))
            return f'<a href="{url}">{inside or url}</a>' if PARSER.validateLink(url) else inside
        case "fence" | "code_block":
            return f"<pre><code>{escape(node.content)}</code></pre>"
        case "code_inline":
            return f"<code>{escape(node.content)}</code>"
        case "softbreak":
            return "\n"
        case "hardbreak" | "hr":
            return f"<{node.tag}>"
        case "table":
            return f'<div class="table"><table>{inside}</table></div>'
        case "th" | "td" if "style" in node.attrs:
            side = str(node.attrs["style"]).removeprefix("text-align:")
            return f'<{node.tag} class="{side}">{inside}</{node.tag}>'
        case "ordered_list":
            return f'<ol start="{node.attrs.get("start", 1)}">{inside}</ol>'
        case "text" | "text_special":
            return escape(node.content)
    return f"<{node.tag}>{inside}</{node.tag}>" if node.tag and not node.hidden else inside


def _figure(chart: Chart) -> str:
    pictures = "".join(map(_svg, panels(chart)))
    return f"<figure><figcaption>{escape(chart.title)}</figcaption>{pictures}</figure>"


def _svg(panel: Panel) -> str:
    return (
        f'<svg viewBox="0 0 {WIDTH} {panel.height}" font-size="{FONT_SIZE}" fill="{INK}" '
        f'direction="ltr" overflow="visible">{"".join(map(_shape, panel.shapes))}</svg>'
    )


def _shape(shape: Stroke | Text) -> str:
    if isinstance(shape, Text):
        place = f'x="{shape.x:.1f}" y="{shape.y:.1f}" text-anchor="{shape.anchor}"'
        return f"<text {place}>{escape(shape.text)}</text>"
    path = f"M{shape.x1:.1f} {shape.y1:.1f}L{shape.x2:.1f} {shape.y2:.1f}"
    return f'<path d="{path}" stroke="{shape.colour}" stroke-width="{shape.width}"/>'
