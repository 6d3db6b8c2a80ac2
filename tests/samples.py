"""Small files, made as other programs make them."""

import io

from reportlab.pdfgen.canvas import Canvas


def saved(document):
    document.save(content := io.BytesIO())
    return content.getvalue()


def pdf(*pages, **options):
    canvas = Canvas(io.BytesIO(), **options)
    for text in pages:
        canvas.drawString(72, 720, text)
        canvas.showPage()
    return canvas.getpdfdata()
