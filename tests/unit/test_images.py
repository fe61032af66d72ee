"""The comparison of images, and the previews of a difference."""

import base64
import mimetypes
import random
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from conftest import require_svg_renderer
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageCms, PngImagePlugin

from geomcli.compare.images import ImageError, describe_difference, render_previews

MEDIA_TYPES_BY_SUFFIX = {
    suffix: mimetypes.types_map[suffix] for suffix in (".png", ".jpg", ".gif", ".webp", ".svg", ".pdf")
}
PNG, JPEG, GIF, SVG, PDF = (
    MEDIA_TYPES_BY_SUFFIX[suffix] for suffix in (".png", ".jpg", ".gif", ".svg", ".pdf")
)


def create_image(color="white", size=(8, 6), pixel=None, mode="RGBA"):
    image = Image.new(mode, size, color)
    if pixel is not None:
        image.putpixel((1, 2), pixel)
    return image


def encode_image(image, format_name="png", **options):
    stream = BytesIO()
    image.save(stream, format_name, **options)
    return stream.getvalue()


def encode_frames(colors, format_name, **options):
    first, *rest = (create_image(color, mode="RGB") for color in colors)
    return encode_image(first, format_name, save_all=True, append_images=rest, **options)


def encode_png(row, bit_depth, color_type, size=(1, 1), **chunks):
    """Write the PNG variants that Pillow reads but does not write."""
    header = struct.pack(">IIBBBBB", *size, bit_depth, color_type, 0, 0, 0)
    chunks = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data))
        + name.encode()
        + data
        + struct.pack(">I", zlib.crc32(name.encode() + data))
        for name, data in chunks.items()
    )


def create_svg(body, attributes='width="40" height="30"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {attributes}>{body}</svg>'.encode()


def embed_image(content):
    return f'<image width="8" height="6" xlink:href="data:image/png;base64,{base64.encodebytes(content).decode()}"/>'


def draw_figure(suffix, y=2.0, title="Title", color="#336699", level=7, creator="a"):
    figure = Figure(figsize=(3, 2))
    axes = figure.add_subplot(title=title, xticks=[], yticks=[])
    axes.imshow([[(level, 0, 0), (0, 0, 200)]], extent=(0, 1, 0, 1), aspect="auto", interpolation="none")
    axes.plot([0, 1, 2], [1, y, 3], "o-", color=color)
    stream = BytesIO()
    figure.savefig(stream, format=suffix[1:], metadata={"Creator": creator})
    return stream.getvalue()


def decode_preview(preview):
    return Image.open(BytesIO(preview.content)).convert("RGB")


def is_highlighted(image, position):
    red, green, _ = image.getpixel(position)
    return red > green


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_matplotlib_figure_differs_only_by_a_visible_change(suffix):
    media_type, expected, redrawn = (
        MEDIA_TYPES_BY_SUFFIX[suffix],
        draw_figure(suffix),
        draw_figure(suffix, creator="b"),
    )
    assert expected != redrawn
    assert describe_difference(media_type, expected, redrawn) == ""
    for change in ({"y": 2.02}, {"title": "Titlo"}, {"color": "#33669a"}, {"level": 8}):
        assert describe_difference(media_type, expected, draw_figure(suffix, **change)), change
    require_svg_renderer(media_type)
    previews = render_previews(media_type, expected, draw_figure(suffix, y=2.02))
    assert [preview.media_type for preview in previews] == [PNG if media_type == PDF else media_type] * 2 + [
        PNG
    ]


def test_any_single_sample_change_is_counted():
    generator = random.Random(1)
    for _ in range(200):
        samples = bytearray(generator.randrange(2, 256) for _ in range(8 * 6 * 4))
        expected = encode_image(Image.frombytes("RGBA", (8, 6), samples))
        samples[generator.randrange(len(samples))] -= 1
        actual = encode_image(Image.frombytes("RGBA", (8, 6), samples))
        assert describe_difference(PNG, expected, actual) == "1 of 48 pixels differs."


def test_encoding_does_not_differ():
    image = create_image(pixel=(255, 0, 0, 255))
    info = PngImagePlugin.PngInfo()
    info.add_text("Date", "today")
    info.add(b"gAMA", struct.pack(">I", 45455))
    for actual in (
        encode_image(image, compress_level=0, dpi=(300, 300), pnginfo=info),
        encode_image(image.convert("RGB").convert("P")),
        encode_image(image, icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()),
        encode_image(image, "webp", lossless=True),
    ):
        assert describe_difference(PNG, encode_image(image), actual) == ""
    assert describe_difference(PNG, *(encode_image(create_image((red, 0, 0, 0))) for red in (0, 9))) == ""


@pytest.mark.parametrize(("color_type", "sample_count"), [(0, 1), (2, 3), (4, 2), (6, 4)])
def test_every_byte_of_16_bit_samples_is_compared(color_type, sample_count):
    row = b"\x80\x80" * sample_count
    expected = encode_png(row, 16, color_type)
    assert describe_difference(PNG, expected, encode_png(row[::2], 8, color_type)) == ""
    for index in range(len(row)):
        actual = encode_png(row[:index] + b"\x81" + row[index + 1 :], 16, color_type)
        assert describe_difference(PNG, expected, actual) == "1 of 1 pixels differs."


@pytest.mark.parametrize("bit_depth", [1, 2, 4, 8, 16])
def test_transparent_gray_level_is_compared(bit_depth):
    row = b"\xff\xff"[: -(-bit_depth // 8)]
    transparent = encode_png(row, bit_depth, 0, tRNS=struct.pack(">H", 2**bit_depth - 1))
    assert describe_difference(PNG, encode_png(row, bit_depth, 0), transparent)


def test_color_space_is_compared_by_its_effect():
    def encode_profile(profile):
        return {"iCCP": b"name\0\0" + zlib.compress(profile)}

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
    redated = swapped[:24] + struct.pack(">H", 1999) + swapped[26:]
    assert (
        describe_difference(PNG, *(encode_png(b"abc", 8, 2, **encode_profile(p)) for p in (swapped, redated)))
        == ""
    )
    for chunks in (
        encode_profile(swapped),
        {"gAMA": struct.pack(">I", 100_000)},
        {"cICP": bytes([12, 13, 0, 1])},
    ):
        actual = encode_png(b"abc", 8, 2, **chunks)
        assert describe_difference(PNG, encode_png(b"abc", 8, 2), actual) == "The colour space changed."


@pytest.mark.parametrize(("orientation", "ending"), [(1, ""), (3, "pixels differ."), (6, "from 8×6 to 6×8.")])
def test_exif_orientation_is_applied(orientation, ending):
    image, exif = create_image(pixel=(0, 0, 0), mode="RGB"), Image.Exif()
    exif[0x0112] = orientation
    description = describe_difference(
        JPEG, encode_image(image, "jpeg"), encode_image(image, "jpeg", exif=exif)
    )
    assert description.endswith(ending) and bool(description) == bool(ending)


@pytest.mark.parametrize("format_name", ["gif", "png", "webp"])
@pytest.mark.parametrize(
    ("change", "description"),
    [
        ({"comment": b"text"}, ""),
        ({"colors": ["red", "black", "blue"]}, "In frame 2 of 3, 48 of 48 pixels differ."),
        ({"colors": ["red", "green"]}, "The number of frames changed from 3 to 2."),
        ({"duration": [50, 50, 60]}, "In frame 3 of 3, the duration changed."),
        ({"loop": 2}, "In frame 1 of 3, the loop count changed."),
    ],
)
def test_animation_is_compared_by_frame(format_name, change, description):
    options = {
        "colors": ["red", "green", "blue"],
        "format_name": format_name,
        "duration": 50,
        "loop": 0,
        "lossless": True,
    }
    assert (
        describe_difference(GIF, encode_frames(**options), encode_frames(**options | change)) == description
    )


def test_pdf_is_compared_by_page_in_threads():
    expected, actual = (encode_frames(["white", color], "pdf") for color in ("white", "black"))
    with ThreadPoolExecutor(4) as executor:
        (description,) = set(executor.map(lambda _: describe_difference(PDF, expected, actual), range(4)))
    assert description.startswith("In page 2 of 2, ")
    assert decode_preview(render_previews(PDF, expected, actual).actual).getpixel((600, 400)) == (0, 0, 0)
    assert (
        describe_difference(PDF, expected, encode_frames(["white"], "pdf"))
        == "The number of pages changed from 2 to 1."
    )


def test_pdf_rectangle_change_below_one_pixel_differs():
    def draw_rectangle(height):
        figure, stream = Figure(), BytesIO()
        figure.add_artist(Rectangle((0.1, 0.1), 0.5, height, linewidth=0))
        figure.savefig(stream, format="pdf")
        return stream.getvalue()

    assert describe_difference(PDF, draw_rectangle(0.0101), draw_rectangle(0.0102))


def test_pdf_image_change_below_the_rendered_resolution_differs():
    expected, actual = (
        encode_image(create_image(1, (40_000, 40), pixel, "1"), "pdf", resolution=7200) for pixel in (1, 0)
    )
    assert describe_difference(PDF, expected, actual)


@pytest.mark.parametrize(
    "template",
    [
        '<clipPath id="@"/><g clip-path="url(#@)" style="mask: url( \'#@\' )"/>',
        '<path id="@"/><use xlink:href="#@"/><use href="#@"/>',
        '<style>/* @ */ #@ > g { fill: url("#@") }</style><g id="@"/>',
        '<g id="@" class="trace trace@" data-uid="@"><title>@</title><!-- @ --></g>',
        '<metadata><date xmlns="urn:x">@</date></metadata>',
    ],
)
def test_svg_generated_names_do_not_differ(template):
    assert (
        describe_difference(SVG, *(create_svg(template.replace("@", name)) for name in ("abc", "def"))) == ""
    )


@pytest.mark.parametrize(
    "template",
    [
        '<text id="@">@</text>',
        '<text id="@">url(#@)</text>',
        "<text><title>a</title>@</text>",
        '<g id="@" fill="#@"/>',
        '<style>g { fill: #@ }</style><g id="@"/>',
        '<style>@media print { g { fill: #@ } }</style><g id="@"/>',
        '<style>#abc { fill: red }</style><g id="@"/>',
        '<style>.abc { fill: red }</style><g class="@"/>',
        '<style>[data-x=abc] { fill: red }</style><g data-x="@"/>',
        '<style>#\\61 bc { fill: red }</style><g id="@"/>',
        "<metadata><style>g { fill: #@ }</style></metadata>",
        '<path id="abc"/><circle id="def"/><use href="#@"/>',
        '<path id="@"/><use href="#%61bc"/>',
        '<path id="@"/><use href="figure.svg#abc"/>',
        '<g id="@"/><set begin="abc.click"/>',
        '<image href="@.png"/>',
    ],
)
def test_svg_names_that_affect_the_appearance_differ(template):
    assert describe_difference(SVG, *(create_svg(template.replace("@", name)) for name in ("abc", "def")))


def test_svg_serialization_does_not_differ():
    expected = create_svg('<style>\ng {}\n</style>\n<g x="1"\ny="2"/><text>가\nb</text>')
    for actual in (
        b"\xef\xbb\xbf" + expected.replace(b"\n", b"\r\n"),
        expected.decode().encode("utf-16"),
        create_svg("<style><![CDATA[g {}]]></style><g y='2' x='1'> </g><text>&#xAC00;\nb</text>"),
    ):
        assert describe_difference(SVG, expected, actual) == ""


def test_svg_embedded_image_is_compared_by_its_pixels():
    expected, recompressed, changed = (
        create_svg(embed_image(encode_image(create_image(pixel=pixel), compress_level=level)))
        for pixel, level in (((0, 0, 0, 0), 9), ((9, 9, 9, 0), 0), ((0, 0, 0, 1), 9))
    )
    assert describe_difference(SVG, expected, recompressed) == ""
    assert describe_difference(SVG, expected, changed) == "The `href` attribute of <image> changed."


HUGE_PNG = encode_png(b"", 8, 0, (30_000, 30_000))
INVALID_IMAGES = [
    (PNG, b"", "is empty"),
    (PNG, b"text", "is not a valid PNG file: its header"),
    (PNG, encode_png(b"a", 8, 0)[:-12], "is not a valid PNG file: it is truncated"),
    (PDF, b"version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"),
    (PDF, b"%PDF-1.4", "is not a valid PDF file"),
    (PNG, HUGE_PNG, "has 900,000,000 pixels, more than the limit of 80,000,000"),
    (PNG, encode_png(b"", 8, 0, (9000, 9000)), "has 81,000,000 pixels"),
    (
        GIF,
        b"GIF89a@\x1f@\x1f\0\0\0" + b",\0\0\0\0\1\0\1\0\0\2\2D\1\0" * 9 + b";",
        "has 576,000,000 pixels in total",
    ),
    (SVG, create_svg(embed_image(HUGE_PNG)), "has 900,000,000 pixels"),
    (SVG, create_svg("<g>" * 200 + "</g>" * 200), "has 201 levels"),
    (SVG, b"<html/>", "is not a valid SVG file: its root element is <html>"),
    (SVG, b"<svg>", "is not a valid SVG file: no element found"),
    (SVG, b'<!DOCTYPE svg [<!ENTITY a "b">]><svg>&a;</svg>', "is not a valid SVG file: the XML entity 'a'"),
]


@pytest.mark.parametrize(
    ("media_type", "invalid", "reason"), INVALID_IMAGES, ids=[case[2] for case in INVALID_IMAGES]
)
def test_invalid_image_is_reported_with_its_side(media_type, invalid, reason):
    valid = create_svg("") if media_type == SVG else encode_frames(["red"], media_type.partition("/")[2])
    for expected, actual, side in (
        (invalid, valid, "expected"),
        (valid, invalid, "actual"),
        (invalid, invalid, "actual"),
        (b"other", invalid, "actual"),
    ):
        with pytest.raises(ImageError) as error:
            describe_difference(media_type, expected, actual)
        assert (error.value.side, error.value.reason[: len(reason)]) == (side, reason)
    require_svg_renderer(media_type)
    assert [bool(preview) for preview in render_previews(media_type, invalid, valid)] == [False, True, False]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", MEDIA_TYPES_BY_SUFFIX)
def test_corrupt_image_raises_only_image_error(suffix, capfd):
    media_type, generator = MEDIA_TYPES_BY_SUFFIX[suffix], random.Random(2)
    valid = (
        create_svg("<g/>")
        if media_type == SVG
        else encode_image(create_image(mode="RGB"), media_type.partition("/")[2])
    )
    sides = set()
    for _ in range(20):
        offset = generator.randrange(len(valid))
        corrupt = valid[:offset] + generator.randbytes(1) + generator.choice([b"", valid[offset + 1 :]])
        try:
            describe_difference(media_type, valid, corrupt)
        except ImageError as error:
            sides.add(error.side)
    assert (sides, capfd.readouterr().err) == ({"actual"}, "")


def test_single_pixel_stays_highlighted_after_scaling():
    expected, actual = (encode_image(create_image(255, (36_000, 180), pixel, "L")) for pixel in (255, 254))
    previews = render_previews(PNG, expected, actual)
    assert {decode_preview(preview).size for preview in previews} == {(1200, 6)}
    difference = decode_preview(previews.difference)
    assert is_highlighted(difference, (5, 5)) and not is_highlighted(difference, (50, 5))


def test_area_of_only_one_image_is_highlighted():
    previews = render_previews(PNG, *(encode_image(create_image(size=size)) for size in ((90, 50), (50, 90))))
    difference = decode_preview(previews.difference)
    assert [is_highlighted(difference, (x, y)) for x in (20, 70) for y in (20, 70)] == [
        False,
        True,
        True,
        False,
    ]


def test_svg_preview_draws_text_and_reads_no_file(tmp_path):
    require_svg_renderer()
    create_image("black").save(tmp_path / "a.png")
    linked = create_svg(f'<image width="8" height="6" href="{tmp_path / "a.png"}"/>')
    assert render_previews(SVG, create_svg(""), linked).difference is None
    assert render_previews(
        SVG, create_svg(""), create_svg('<text y="20" font-family="Absent">a</text>')
    ).difference


def run_python(code):
    prelude = "import sys\nfrom geomcli.compare.images import *\n"
    return subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, text=True)


def test_libraries_are_imported_lazily_and_without_numpy():
    require_svg_renderer()
    images = [(MEDIA_TYPES_BY_SUFFIX[suffix], draw_figure(suffix)) for suffix in (".png", ".svg", ".pdf")]
    result = run_python(
        f"print('PIL' in sys.modules)\nfor kind, content in {images}:\n"
        "    assert render_previews(kind, content, content).actual\nprint('numpy' in sys.modules)"
    )
    assert (result.stdout.split(), result.stderr) == (["False", "False"], "")


@pytest.mark.parametrize("module", ["PIL", "pypdfium2"])
def test_missing_library_names_the_extra(module):
    result = run_python(
        f"sys.modules[{module!r}] = None\nprint(any(render_previews({PDF!r}, b'a', b'b')))\n"
        f"describe_difference({PDF!r}, b'a', b'b')"
    )
    assert result.stdout == "False\n"
    assert "MissingLibraryError" in result.stderr and "geomcli[figures]" in result.stderr
