"""Figures as image files, drawn without pyplot and so with no display and no global state."""

import base64
import io

from symerr.document.model import Figure

SIZE = (6.0, 3.9)  # inches
_MEDIA = {"png": "image/png", "svg": "image/svg+xml"}


def image_bytes(block: Figure, format: str) -> bytes:
    from matplotlib.figure import Figure as Canvas

    canvas, data = Canvas(figsize=SIZE, layout="constrained"), io.BytesIO()
    block.draw(canvas)
    canvas.savefig(data, format=format, dpi=150)
    return data.getvalue()


def data_address(block: Figure, format: str) -> str:
    return f"data:{_MEDIA[format]};base64,{base64.b64encode(image_bytes(block, format)).decode()}"
