"""Turning an image into a JPEG. This is slow, so call it in a thread."""

import io

from PIL import Image, ImageOps, UnidentifiedImageError

MOST_PIXELS = 64_000_000

# Pillow reads many more formats, some of them by running other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")


def to_jpeg(content: bytes) -> bytes:
    """Return the image as a JPEG: upright, on white, and without metadata such as a location.

    Raises ValueError, whose message gives the reason.
    """
    too_large = ValueError(f"it has more than {MOST_PIXELS // 10**6} million pixels")
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            # Only the header has been read so far.
            if image.width * image.height <= MOST_PIXELS:
                return _encode(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise ValueError(f"it is not an image in one of {', '.join(_FORMATS)}") from None
    except Exception as error:  # Each of Pillow's decoders fails in a way of its own.
        raise ValueError("the image is damaged") from error
    raise too_large


def _encode(image: Image.Image) -> bytes:
    # A profile for CMYK or grey would misdescribe the RGB that is written.
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # Converting these would clip them, not scale them.
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    layer = image.convert("RGBA")
    flat = Image.new("RGB", image.size, "white")
    flat.paste(layer, mask=layer)
    flat.save(output := io.BytesIO(), "JPEG", quality=90, icc_profile=profile)
    return output.getvalue()
