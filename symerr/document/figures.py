"""Figures as image files, drawn without pyplot and so with no display and no global state."""

import base64
import io

from symerr.document.model import Figure

SIZE = (5.6, 3.4)  # inches
_DPI = 200
_MEDIA = {"png": "image/png", "svg": "image/svg+xml"}


def image_bytes(block: Figure, format: str) -> bytes:
    from matplotlib.figure import Figure as Canvas

    canvas, data = Canvas(figsize=block.size), io.BytesIO()
    block.draw(canvas)
    canvas.savefig(data, format=format, dpi=_DPI)
    return data.getvalue()


def data_address(block: Figure, format: str) -> str:
    return f"data:{_MEDIA[format]};base64,{base64.b64encode(image_bytes(block, format)).decode()}"
