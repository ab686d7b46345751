"""Attachments, public links and JPEGs, as a tool asks for them."""

import asyncio
import io
from uuid import uuid4

import httpx
import pytest
from PIL import Image

from stepwell.adapters.images import to_jpeg
from stepwell.core.errors import Failure
from stepwell.core.notes import Notes
from stepwell.effects.files import attachments, public_link
from tests.support.data import Project, acting_for, blob_of, let_expire
from tests.support.waiting import until


@pytest.fixture
def as_a_step(stack, api):
    """Calls a function of `effects.files` as the steps of one run do."""
    root_id = uuid4()

    async def call(function, *arguments, **options):
        async with acting_for(stack, api, root_id) as actor:
            notes = Notes()
            return await function(actor, notes, *arguments, **options), notes.detail["files"]

    return lambda *arguments, **options: asyncio.run(call(*arguments, **options))


def saved(image, format_="PNG", **options):
    image.save(file := io.BytesIO(), format_, **options)
    return file.getvalue()


def test_attachments_are_measured_by_their_real_size(api, as_a_step):
    file = Project(api).upload("a.pdf", b"x" * 600_000) | {"size": 1, "name": "b.exe"}
    [attached], notes = as_a_step(attachments, [file], 2**20, "Outlook")
    assert (attached.name, len(attached.content), notes[0]["as"]) == (
        "a.pdf",
        600_000,
        "attachment",
    )
    with pytest.raises(Failure, match=r"1,200,000 bytes.*limit for Outlook is 1 MB"):
        as_a_step(attachments, [file, file], 2**20, "Outlook")


def test_a_link_needs_no_key_never_runs_as_a_page_and_ends_after_7_days(stack, api, as_a_step):
    project = Project(api)
    file = project.upload("a b.html", b"<script>")
    blob, (url, notes) = blob_of(stack, file), as_a_step(public_link, file)
    assert (as_a_step(public_link, file)[0], url in str(notes)) == (url, False)
    key = url.split("/")[-2]
    assert httpx.get(url.replace(key, file["fileId"]), trust_env=False).status_code == 404
    api.ok("DELETE", f"{project.path}/a b.html")
    response = httpx.get(url, trust_env=False)
    assert (response.content, response.headers["content-security-policy"]) == (
        b"<script>",
        "sandbox",
    )
    assert httpx.head(url, trust_env=False).headers["content-length"] == "8"
    [[left]] = stack.sql("SELECT expires_at - now() FROM files WHERE id = $1", key)
    assert round(left.total_seconds() / 3600) == 7 * 24
    let_expire(stack, blob)
    assert httpx.get(url, trust_env=False).status_code == 404
    until(lambda: not blob.exists())


def test_a_link_can_lead_to_a_jpeg(api, as_a_step):
    file = Project(api).upload("logo.png", saved(Image.new("RGBA", (8, 8))))
    url, _ = as_a_step(public_link, file, as_jpeg=True)
    response = httpx.get(url, trust_env=False)
    image = Image.open(io.BytesIO(response.content))
    assert (url[-9:], response.headers["content-type"]) == ("/logo.jpg", "image/jpeg")
    assert (image.format, image.getpixel((0, 0))) == ("JPEG", (255, 255, 255))


def test_a_jpeg_is_upright_has_no_metadata_and_keeps_16_bit_shades():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "a camera"})
    turned = Image.open(io.BytesIO(to_jpeg(saved(Image.new("CMYK", (4, 2)), "JPEG", exif=exif))))
    assert (turned.size, turned.mode, dict(turned.getexif())) == ((2, 4), "RGB", {})
    grey = Image.open(io.BytesIO(to_jpeg(saved(Image.new("I;16", (8, 8), 128 * 257)))))
    assert grey.getpixel((0, 0)) == (128, 128, 128)


def test_what_is_not_a_sound_image_of_a_fair_size_is_refused():
    for content, words in [
        (b"%PDF-1.7", "not an image"),
        (saved(Image.effect_noise((64, 64), 50))[:-500], "damaged"),
        (saved(Image.new("1", (9000, 8000))), "64 million pixels"),
    ]:
        with pytest.raises(ValueError, match=words):
            to_jpeg(content)
