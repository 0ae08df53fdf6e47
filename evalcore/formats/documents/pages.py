"""Pages of PDF files, scans and photos as pictures: upright, and no larger than a model needs."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, cast

from PIL import Image, ImageOps

from evalcore.domain import limits
from evalcore.domain.datasets.documents import PDF, Picture
from evalcore.domain.errors import InputError

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF")
_SENT_AS_THEY_ARE = ("PNG", "JPEG", "GIF", "WEBP")
# Providers take 5 MB of base64 for an image.
_MOST_BYTES = 3 * limits.MEGABYTE
_PIXELS_A_POINT = 150 / 72
_QUALITY = 85
_ORIENTATION = 0x0112
# A scanner may stamp a few lines on a page that is otherwise a picture.
_STAMP_LENGTH, _LEAST_COVER = 400, 0.15
# What is so many times as high as wide goes in strips, or it would shrink until nobody could read it.
_TALL, _STRIP_WIDTH, _MOST_STRIPS, _OVERLAP = 2.5, 1000, 8, 100

# PDFium must not be called from two threads at once.
_pdfium = threading.Lock()


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    import pypdfium2

    with _pdfium, closing(pypdfium2.PdfDocument(content)) as pdf:
        pdf.init_forms()
        yield pdf


def scanned_pages(content: bytes, texts: Sequence[str]) -> list[int]:
    """The numbers of a PDF's pages whose content is not in their text."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    def is_picture(page: Any) -> bool:
        boxes = (image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
        return bool(area > _LEAST_COVER * page.get_width() * page.get_height())

    if not any(texts):
        return list(range(1, len(texts) + 1))
    with _opened(content) as pdf:
        found = [at for at, text in enumerate(texts) if len(text) < _STAMP_LENGTH and is_picture(pdf[at])]
    # Among pages of text, a picture with a few words is a cover or a figure.
    return [at + 1 for at in found if 2 * len(found) > len(texts) or not texts[at]]


def image_facts(content: bytes) -> tuple[str, int]:
    """Its media type, and how many pages it has."""
    with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
        if image.width * image.height > limits.IMAGE_PIXELS:
            raise InputError(f"An image can have {limits.IMAGE_PIXELS:,} pixels at most.")
        # Phones write JPEG files that Pillow names after their extra frames.
        kind = "JPEG" if image.format == "MPO" else image.format
        pages = getattr(image, "n_frames", 1) if kind == "TIFF" else 1
        # Only decoding it shows that it is whole.
        image.draft(None, (1, 1))
        image.load()
        return f"image/{kind}".lower(), pages


def pictures_of(content: bytes, media_type: str, numbers: Sequence[int]) -> list[Picture]:
    """Pages count from 1. It blocks."""
    try:
        render = _of_pdf if media_type == PDF else _of_image
        return [picture for number in numbers for picture in render(content, number - 1)]
    except Exception as error:
        raise InputError(f"A page cannot be drawn, as the file is damaged ({error}).") from None


def _of_pdf(content: bytes, at: int) -> list[Picture]:
    with _opened(content) as pdf:
        page = pdf[at]
        scale = min(_PIXELS_A_POINT, _largest_scale(*page.get_size()) * 0.999)
        image = page.render(scale=scale).to_pil().convert("RGB")
    return _encoded(image)


def _of_image(content: bytes, at: int) -> list[Picture]:
    with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
        is_fit = (
            max(opened.size) <= limits.PICTURE_SIDE and len(content) <= _MOST_BYTES and opened.mode != "CMYK"
        )
        if is_fit and opened.format in _SENT_AS_THEY_ARE and opened.getexif().get(_ORIENTATION, 1) == 1:
            return [Picture(f"image/{opened.format}".lower(), content)]
        opened.seek(at)
        across, down = map(float, opened.info.get("dpi", (1, 1)))
        # A JPEG is then decoded at a fraction of its size.
        opened.draft(None, (limits.PICTURE_SIDE // 2, limits.PICTURE_SIDE // 2))
        image = _on_white(ImageOps.exif_transpose(opened))
    # A fax has half as many lines to the inch as dots.
    height = image.height * (across / down if across > 0 and down > 0 else 1)
    scale = min(1, _largest_scale(image.width, height))
    size = (max(1, round(image.width * scale)), max(1, round(height * scale)))
    return _encoded(image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2))


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":
        # A scanner may use only some of the bits.
        deep = image.convert("F")
        step = 255 / (cast(float, deep.getextrema()[1]) or 1)
        return deep.point(lambda shade: shade * step).convert("L")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert(
            "RGB"
        )
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _largest_scale(width: float, height: float) -> float:
    if height <= _TALL * width:
        return limits.PICTURE_SIDE / max(width, height)
    return min(_STRIP_WIDTH / width, _MOST_STRIPS * (limits.PICTURE_SIDE - _OVERLAP) / height)


def _encoded(image: Image.Image) -> list[Picture]:
    strips = []
    for top in range(0, max(1, image.height - _OVERLAP), limits.PICTURE_SIDE - _OVERLAP):
        strip = image.crop((0, top, image.width, min(image.height, top + limits.PICTURE_SIDE)))
        strip.save(output := io.BytesIO(), "JPEG", quality=_QUALITY)
        strips.append(Picture("image/jpeg", output.getvalue()))
    return strips
