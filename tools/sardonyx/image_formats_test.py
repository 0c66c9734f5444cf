"""Each variant of each picture format gives the pixels that Pillow reads from it."""

import io
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image

from command import has_image_codecs, json_of
from echo_model import HEADER, Echo
from picture_files import as_pillow_reads, bmp, bmp_rows, by_pillow, chunk, exif, png, pnm, segment, tiff

pytestmark = pytest.mark.skipif(not has_image_codecs(), reason="this build has no image codecs")

# The sizes are odd, and more than one tile.
HEIGHT, WIDTH = 19, 21
DEEP = np.random.default_rng(0).integers(0, 65536, (HEIGHT, WIDTH, 5), np.uint16)
SAMPLES = (DEEP >> 8).astype(np.uint8)
GREY, RGB, RGBA = SAMPLES[..., 0], SAMPLES[..., :3], SAMPLES[..., :4]
PALETTE = np.random.default_rng(1).integers(0, 256, (256, 4), np.uint8)
JPEG = by_pillow(RGB, "JPEG")
ALPHA, PREMULTIPLIED, ORIENTATION, SAMPLE_FORMAT, COLOR_MAP = {338: [2]}, {338: [1]}, 274, 339, 320


def levels(bits):
    return DEEP[..., 0] >> (16 - bits)


def made_by(program, source, suffix, *options):
    """The codecs' own programs write what Pillow cannot. They come with the libraries."""

    def make(folder):
        given, made = folder / "source.pnm", folder / f"made.{suffix}"
        given.write_bytes(source)
        files = {"cjpeg": ["-outfile", made, given], "opj_compress": ["-i", given, "-o", made]}
        subprocess.run(
            [program, *options, *files.get(program, [given, made])], check=True, capture_output=True
        )
        return made.read_bytes()

    return make


def png_variants():
    for interlaced in (False, True):
        for bits in (1, 2, 4, 8):
            palette = chunk(b"PLTE", PALETTE[: 2**bits, :3].tobytes()) + chunk(b"tRNS", b"\0\x80")
            yield f"grey-{bits}-{interlaced}", png(levels(bits), bits=bits, interlaced=interlaced)
            yield f"palette-{bits}-{interlaced}", png(levels(bits), palette, bits=bits, interlaced=interlaced)
        for channels in (2, 3, 4):
            yield f"{channels}-channels-{interlaced}", png(SAMPLES[..., :channels], interlaced=interlaced)
    yield "transparent-colour", png(RGB, chunk(b"tRNS", RGB[0, 0].astype(">u2").tobytes()))
    yield "gamma", png(RGB, chunk(b"gAMA", struct.pack(">I", 100_000)))
    yield "no-end", png(RGB)[:-12]


def jpeg_variants():
    for mode in ("L", "RGB", "CMYK"):
        yield mode, by_pillow(RGB, "JPEG", mode)
        yield f"{mode}-progressive", by_pillow(RGB, "JPEG", mode, progressive=True)
    inks = io.BytesIO()
    Image.frombytes("CMYK", (WIDTH, HEIGHT), RGBA.tobytes()).save(inks, "JPEG")
    adobe = b"Adobe\0d\0\0\0\0"
    yield "black-ink", inks.getvalue()
    assert adobe + b"\0" in inks.getvalue()
    yield "ycck", inks.getvalue().replace(adobe + b"\0", adobe + b"\2")
    yield "unknown-transform", inks.getvalue().replace(adobe + b"\0", adobe + b"\7")
    yield "kept-as-rgb", by_pillow(RGB, "JPEG", keep_rgb=True)
    for factors in ("1x1", "2x1", "1x2", "4x1", "3x2", "2x2,2x1,1x2"):
        yield f"sampled-{factors}", made_by("cjpeg", pnm(6, RGB), "jpg", "-sample", factors)
    yield "arithmetic", made_by("cjpeg", pnm(6, RGB), "jpg", "-arithmetic")
    yield "lossless-grey", made_by("cjpeg", pnm(5, GREY), "jpg", "-lossless", "1")
    yield "restarts", by_pillow(RGB, "JPEG", restart_marker_blocks=1)
    yield "mpo", by_pillow(RGB, "MPO", save_all=True, append_images=[Image.new("RGB", (4, 4))])
    yield "padding", JPEG.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    yield "stray-bytes", JPEG.replace(b"\xff\xda", b"stray\xff\xda", 1)
    first, marker, last = by_pillow(RGB, "JPEG", progressive=True).rpartition(b"\xff\xda")
    yield "stray-bytes-before-a-later-scan", first + b"stray" + marker + last
    yield "padded-scan", JPEG[:-2] + bytes(40) + JPEG[-2:]
    yield "trailer", JPEG + b"trailer"
    yield "unknown-jfif", JPEG.replace(b"JFIF\0\1", b"JFIF\0\3")
    yield "zeros-for-scan-parameters", JPEG.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0")


def bmp_variants():
    def plain(pixels, bits, table=b"", **options):
        return bmp(HEIGHT, WIDTH, bits, bmp_rows(pixels, 8 if bits == 24 else bits), table, **options)

    for bits in (1, 4, 8):
        yield f"{bits}", plain(levels(bits), bits, PALETTE[: 2**bits].tobytes())
        yield f"os2-{bits}", plain(levels(bits), bits, PALETTE[: 2**bits, :3].tobytes(), header_size=12)
    short = plain(levels(2), 8, PALETTE[:4].tobytes())
    yield "short-palette", short
    yield "offset-without-palette", short[:10] + struct.pack("<I", 54) + short[14:]
    yield "os2-short-palette", plain(levels(2), 8, PALETTE[:4, :3].tobytes(), header_size=12)
    for size in (12, 40, 64, 108, 124):
        yield f"24-header-{size}", plain(RGB, 24, header_size=size)
    words = np.ascontiguousarray(RGBA).view("<u4")
    yield "16", plain(levels(16), 16)
    yield "32", plain(words, 32)
    yield "565", plain(levels(16), 16, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), compression=3)
    masks = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    yield "rgba", plain(words, 32, masks, compression=3, header_size=124)
    yield "top-down", bmp(-HEIGHT, WIDTH, 24, bmp_rows(RGB, 8))
    runs = bytes([3, 9, 0, 3, 1, 2, 3, 0, 0, 0, 6, 7])
    yield "runs-8", bmp(2, 6, 8, runs + b"\0\1", PALETTE.tobytes(), compression=1)
    yield "runs-without-end", bmp(2, 6, 8, runs, PALETTE.tobytes(), compression=1)
    runs = bytes([2, 0x12, 0, 4, 0x34, 0x56, 0, 0, 6, 0x78, 0, 1])
    yield "runs-4", bmp(2, 6, 4, runs, PALETTE[:16].tobytes(), compression=2)


def pnm_variants():
    for variant, pixels in enumerate([levels(1), GREY, RGB] * 2, 1):
        for name, gap in (("lines", "\n"), ("one-line", " "), ("comments", "\n# 1 2\r\n#\n\t")):
            yield f"P{variant}-{name}", pnm(variant, pixels, gap=gap)
    for highest in (1, 6, 100, 254):
        yield f"highest-{highest}", pnm(6, RGB % (highest + 1), highest)


def tiff_variants():
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK"):
        yield mode, by_pillow(RGBA, "TIFF", mode)
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg", "lzma", "zstd"):
        yield compression, by_pillow(RGB, "TIFF", compression=compression)
    for compression in ("group3", "group4", "tiff_ccitt"):
        yield compression, by_pillow(RGB, "TIFF", "1", compression=compression)
    yield "predictor", made_by("tiffcp", tiff(RGB, 2), "tif", "-c", "lzw:2", "-t", "-w", "16", "-l", "16")
    yield "lowest-bit-first", made_by("tiffcp", tiff(levels(1), 0, 1), "tif", "-c", "none", "-f", "lsb2msb")
    yield "ycbcr-jpeg", made_by("tiffcp", tiff(RGB, 2), "tif", "-c", "jpeg", "-r", "16")
    yield "big", by_pillow(RGB, "TIFF", big_tiff=True)
    yield "big-endian", tiff(RGB, 2, order=">")
    for bits in (1, 2, 4, 8):
        yield f"white-is-zero-{bits}", tiff(levels(bits), 0, bits)
        yield f"tiled-grey-{bits}", tiff(levels(bits), 1, bits, tiled=True)
        colors = PALETTE[: 2**bits, :3].T.astype(int).ravel() * 256 + 200
        yield f"palette-{bits}", tiff(levels(bits), 3, bits, tags={COLOR_MAP: colors})
    for layout in ({}, {"tiled": True}, {"planar": True}, {"planar": True, "tiled": True}):
        name = "-".join(layout)
        yield f"rgb-{name}", tiff(RGB, 2, **layout)
        yield f"alpha-{name}", tiff(RGBA, 2, tags=ALPHA, **layout)
        yield f"premultiplied-{name}", tiff(RGBA, 2, tags=PREMULTIPLIED, **layout)
        yield f"cmyk-{name}", tiff(RGBA, 5, **layout)
    yield "spare-samples", tiff(SAMPLES, 2, tags={338: [0, 0]})


def webp_variants():
    for name, pixels in (("opaque", RGB), ("alpha", RGBA)):
        yield f"{name}-lossy", by_pillow(pixels, "WEBP")
        yield f"{name}-lossless", by_pillow(pixels, "WEBP", lossless=True)


def jp2_variants():
    for mode in ("L", "LA", "RGB", "RGBA"):
        yield mode, by_pillow(RGBA, "JPEG2000", mode)
        yield f"{mode}-bare", by_pillow(RGBA, "JPEG2000", mode, no_jp2=True)
    yield "cmyk", by_pillow(RGB, "JPEG2000", "CMYK")
    yield "lossy", by_pillow(RGB, "JPEG2000", irreversible=True, quality_layers=[4])
    yield "tiled", by_pillow(RGB, "JPEG2000", tile_size=(16, 16), num_resolutions=2)
    yield "signed", by_pillow(RGB, "JPEG2000", signed=True)


def variants():
    formats = (
        png_variants,
        jpeg_variants,
        bmp_variants,
        pnm_variants,
        tiff_variants,
        webp_variants,
        jp2_variants,
    )
    for each in formats:
        suffix = each.__name__.removesuffix("_variants").replace("pnm", "ppm")
        for name, file in each():
            yield pytest.param(suffix, file, id=f"{suffix}-{name}")


def content_of(file, folder):
    return file(folder) if callable(file) else file


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize(("suffix", "file"), list(variants()))
def test_variant_is_read_as_pillow_reads_it(suffix, file, tmp_path):
    file = content_of(file, tmp_path)
    for mode, declared in (("RGB", "uint8[h,w,3]"), ("L", "uint8[h,w,1]")):
        read = Echo(tmp_path, declared).read(f"p.{suffix}", file)
        np.testing.assert_array_equal(read, np.atleast_3d(as_pillow_reads(file, mode)), strict=True)


def xmp(orientation):
    return f'<rdf:Description tiff:Orientation="{orientation}"/>'.encode()


def jpeg_with(*segments):
    return JPEG[:2] + b"".join(segments) + JPEG[2:]


def exif_segment(orientation):
    return segment(0xE1, b"Exif\0\0" + exif(orientation, "<"))


def xmp_segment(packet):
    return segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + packet)


TURNED = {
    "exif.jpg": lambda n: jpeg_with(exif_segment(n)),
    "fill-bytes.jpg": lambda n: jpeg_with(b"\xff\xff", exif_segment(n)),
    "exif-after-xmp.jpg": lambda n: jpeg_with(segment(0xE2, b"other"), xmp_segment(xmp(3)), exif_segment(n)),
    "xmp.jpg": lambda n: jpeg_with(xmp_segment(b"<tiff:Orientation>%d</tiff:Orientation>" % n)),
    "before.png": lambda n: png(RGB, chunk(b"eXIf", exif(n))),
    "after.png": lambda n: png(RGB, after=chunk(b"eXIf", exif(n))),
    "xmp.png": lambda n: png(RGB, chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp(n))),
    "exif.webp": lambda n: by_pillow(RGB, "WEBP", exif=exif(n)),
    "xmp.webp": lambda n: by_pillow(RGB, "WEBP", xmp=xmp(n)),
    "tiled.tiff": lambda n: tiff(RGB, 2, tiled=True, tags={ORIENTATION: [n]}),
    "ycbcr.tiff": lambda n: by_pillow(RGB, "TIFF", "YCbCr", compression="jpeg", tiffinfo={ORIENTATION: n}),
    "xmp.tiff": lambda n: by_pillow(RGB, "TIFF", compression="packbits", tiffinfo={700: xmp(n)}),
}


def upright(pixels, orientation):
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return np.flip(pixels, [(), 1, (0, 1), 0][(orientation - 1) % 4])


@pytest.mark.parametrize("name", TURNED)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_picture_is_turned_upright(name, orientation, tmp_path):
    file = TURNED[name](orientation)
    read = Echo(tmp_path, "uint8[h,w,3]").read(name, file)
    np.testing.assert_array_equal(read, upright(as_pillow_reads(TURNED[name](1)), orientation))
    np.testing.assert_array_equal(read, as_pillow_reads(file))


def several(form, **options):
    return by_pillow(RGB, form, save_all=True, append_images=[Image.new("RGB", (WIDTH, HEIGHT))], **options)


@pytest.mark.parametrize(
    "file",
    [
        *(
            pytest.param(TURNED[name](6), id=name)
            for name in ("exif.jpg", "before.png", "exif.webp", "tiled.tiff")
        ),
        *(pytest.param(several(form), id=f"several-{form}") for form in ("TIFF", "PNG", "WEBP")),
        pytest.param(JPEG.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1), id="padding"),
    ],
)
def test_operator_follows_its_reference(file, tmp_path):
    """That is Pillow without `exif_transpose`, so only TIFF is turned."""
    (tmp_path / "m.onnxtxt").write_text(HEADER + "m (uint8[n] x) => (uint8[h,w,3] y) { y = ImageDecoder(x) }")
    (tmp_path / "p").write_bytes(file)
    output = json_of("run", tmp_path / "m.onnxtxt", tmp_path / "p", "-o", tmp_path / "out")["outputs"][0]
    np.testing.assert_array_equal(np.load(output["file"]), Image.open(io.BytesIO(file)).convert("RGB"))


def deep_files():
    for name, pixels, variant, photometric in (("grey", DEEP[..., :1], 5, 1), ("rgb", DEEP[..., :3], 6, 2)):
        source, with_alpha = pnm(variant, pixels, 65535), np.dstack([pixels, DEEP[..., 4]])
        files = {
            "plain.png": png(pixels, bits=16),
            "alpha.png": png(with_alpha, bits=16, interlaced=True),
            "binary.ppm": source,
            "text.ppm": pnm(variant - 3, pixels, 65535),
            "plain.tiff": tiff(pixels, photometric, 16),
            "big.tiff": tiff(pixels, photometric, 16, ">", tiled=True, big=True),
            "planar.tiff": tiff(with_alpha, photometric, 16, planar=True, tags=ALPHA),
            "lossless.jpg": made_by("cjpeg", source, "jpg", "-precision", "16", "-lossless", "1"),
            "boxed.jp2": made_by("opj_compress", source, "jp2", "-n", "2"),
            "bare.j2k": made_by("opj_compress", source, "j2k", "-n", "2"),
        }
        yield from (pytest.param(key, file, pixels, id=f"{name}-{key}") for key, file in files.items())


@pytest.mark.parametrize(("name", "file", "pixels"), list(deep_files()))
def test_16_bits_are_kept_where_they_fit(name, file, pixels, tmp_path):
    file, shape = content_of(file, tmp_path), f"[h,w,{pixels.shape[2]}]"
    np.testing.assert_array_equal(Echo(tmp_path, "uint16" + shape).read(name, file), pixels, strict=True)
    np.testing.assert_array_equal(Echo(tmp_path, "uint8" + shape).read(name, file), np.round(pixels / 257))


@pytest.mark.parametrize(
    ("element", "options", "expected"),
    [
        ("int32", "", DEEP),
        ("int64", "--bgr", DEEP[..., 2::-1]),
        ("int16", "", np.round(DEEP / 257)),
        ("uint16", "--scale 1", np.round(DEEP / 257)),
        ("int32", "--mean 128", np.round(DEEP / 257 - 128)),
        ("double", "", DEEP / 65535),
        ("double", "--scale 1/255", DEEP / 65535),
        ("double", "--scale 1", DEEP / 257),
        ("double", "--scale 257", DEEP),
    ],
)
def test_options_speak_of_samples_up_to_255(element, options, expected, tmp_path):
    read = Echo(tmp_path, f"{element}[h,w,3]").read("p.png", png(DEEP[..., :3], bits=16), *options.split())
    np.testing.assert_allclose(read, expected[..., :3], rtol=1e-14)


def test_deep_colour_becomes_deep_grey(tmp_path):
    read = Echo(tmp_path, "uint16[h,w,1]").read("p.png", png(DEEP[..., :3], bits=16))
    np.testing.assert_array_equal(read[..., 0], (DEEP[..., :3] @ [19595, 38470, 7471] + 32768) >> 16)


@pytest.mark.parametrize("file", [pnm(5, levels(12), 4095), tiff(levels(12), 1, 12)], ids=["pnm", "tiff"])
def test_12_bits_are_stretched_to_16(file, tmp_path):
    read = Echo(tmp_path, "uint16[h,w,1]").read("p", file)
    np.testing.assert_array_equal(read[..., 0], np.round(levels(12) / 4095 * 65535))


@pytest.mark.parametrize(("options", "method"), [([], Image.BILINEAR), (["--bicubic"], Image.BICUBIC)])
def test_16_bits_are_resized_as_pillow_does(options, method, tmp_path):
    pixels = DEEP[..., 0] // 2 + 16384
    read = Echo(tmp_path, "uint16[8,30]").read("p.png", png(pixels, bits=16), *options)
    np.testing.assert_array_equal(read, Image.fromarray(pixels).resize((30, 8), method))


def test_thumbnail_is_no_page(tmp_path):
    thumbnail = Image.new("RGB", (4, 4))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    file = by_pillow(RGB, "TIFF", save_all=True, append_images=[thumbnail])
    assert Image.open(io.BytesIO(file)).n_frames == 2
    np.testing.assert_array_equal(Echo(tmp_path, "uint8[h,w,3]").read("p.tiff", file), RGB)


def test_signed_tiff_is_read_if_no_sample_is_negative(tmp_path):
    file = tiff(levels(15), 1, 16, tags={SAMPLE_FORMAT: [2]})
    np.testing.assert_array_equal(Echo(tmp_path, "int32[h,w,1]").read("p.tiff", file)[..., 0], levels(15))


REFUSED = {
    "pages.tiff": (several("TIFF"), "several pages"),
    "frames.png": (several("PNG"), "several frames"),
    "still-and-frame.png": (several("PNG", default_image=True), "several frames"),
    "frames.webp": (several("WEBP"), "several frames"),
    "stream.ppm": (2 * pnm(6, RGB), "several frames"),
    "float.tiff": (by_pillow(GREY, "TIFF", "F"), "32-bit floating-point samples"),
    "wide.tiff": (by_pillow(GREY, "TIFF", "I"), "32-bit samples"),
    "signed.tiff": (tiff(levels(16), 1, 16, tags={SAMPLE_FORMAT: [2]}), "negative samples"),
    "short-strips.tiff": (tiff(RGB, 2, tags={256: [WIDTH + 1]}), "cannot decode the TIFF"),
    "cut.jpg": (JPEG[:-50], "Premature end"),
    "short-scan.jpg": (JPEG[:-50] + JPEG[-2:], "Corrupt JPEG data"),
    "long-scan.jpg": (JPEG[:-2] + JPEG[-50:], "Corrupt JPEG data"),
    "cut.webp": (by_pillow(RGB, "WEBP")[:-20], "damaged or incomplete"),
    "cut.ppm": (pnm(3, RGB)[:-20], "ends early"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_names_its_cause(name, tmp_path):
    file, words = REFUSED[name]
    assert words in Echo(tmp_path, "uint8[h,w,3]").refusal(name, file)
