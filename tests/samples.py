"""Small files, made as other programs make them."""

import io
import wave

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


def wav(seconds):
    with wave.open(content := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000 * seconds))
    return content.getvalue()
