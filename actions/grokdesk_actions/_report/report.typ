// Draws the blocks that pdf.py lays out. They arrive as JSON, so no text is ever read as markup.
#let report = json(bytes(sys.inputs.report))
#let (shade, accent, rule) = (rgb("#f2f5f8"), rgb("#0063a0"), rgb("#dde2e8"))
#let mono = text.with(font: ("DejaVu Sans Mono", ..report.fonts), size: 0.88em)

#set document(title: report.title)
#set page(paper: "a4", margin: (x: (210mm - report.width * 1pt) / 2, y: 72pt), numbering: "1")
#set text(font: report.fonts, size: 10pt, fill: rgb("#1c232b"))
#set text(top-edge: 0.72em, cjk-latin-spacing: none)
#set par(leading: 0.75em)
#set block(spacing: 12pt)
#show heading: set block(above: 20pt, below: 11pt)

#let words(runs) = for run in runs {
  let body = run.pieces.map(text).join(box()) // a line may end between two pieces
  if "code" in run.marks { body = mono(body) }
  if "strong" in run.marks { body = strong(body) }
  if "em" in run.marks { body = emph(body) }
  if "s" in run.marks { body = strike(body) }
  if run.url == "" { body } else { link(run.url, text(fill: accent, body)) }
}

#let prose(it) = {
  set text(size: it.size * 1pt, dir: if it.rtl { rtl } else { ltr })
  set align((left: left, right: right, center: center, start: start).at(it.side))
  block(width: 100%, words(it.runs))
}

#let shape(it) = if "text" in it {
  let (shift, side) = (start: (0, left), middle: (0.5, center), end: (1, right)).at(it.anchor)
  let label = box(width: 1000pt, align(side, text(top-edge: "baseline", it.text)))
  place(top + left, dx: (it.x - 1000 * shift) * 1pt, dy: it.y * 1pt, label)
} else {
  let ends = (start: (it.x1 * 1pt, it.y1 * 1pt), end: (it.x2 * 1pt, it.y2 * 1pt))
  place(top + left, line(..ends, stroke: it.width * 1pt + rgb(it.colour)))
}

#let draw = (
  title: it => block(width: 100%, inset: (bottom: 12pt), stroke: (bottom: 1.5pt + accent), {
    strong(prose(it.text))
  }),
  heading: it => heading(level: it.level, prose(it.text)),
  paragraph: it => prose(it.text),
  rule: it => line(length: 100%, stroke: 0.5pt + rule),
  code: it => block(width: 100%, fill: shade, inset: 6pt, mono(it.lines.join("\n"))),
  table: it => table(
    columns: it.widths.map(width => width * 1pt),
    inset: (x: 6pt, y: 6pt),
    stroke: (_, _) => (bottom: 0.5pt + rule),
    fill: (_, row) => if row == 0 { shade },
    table.header(repeat: it.repeats, ..it.head.map(cell => strong(prose(cell)))),
    ..it.cells.map(prose),
  ),
  panel: it => block(breakable: false, above: 20pt, {
    strong(prose(it.title))
    set text(size: report.chart_size * 1pt, fill: rgb(report.chart_ink))
    block(width: 100%, height: it.height * 1pt, it.shapes.map(shape).join())
  }),
)

#for it in report.blocks {
  let body = draw.at(it.kind)(it)
  if it.indent == 0 { body } else {
    set text(dir: if it.rtl { rtl } else { ltr })
    let bullet = align(end, pad(x: 5pt, box(text(it.bullet))))
    block(above: 8pt, below: 10pt, grid(columns: (it.indent * 1pt, 1fr), bullet, body))
  }
}
