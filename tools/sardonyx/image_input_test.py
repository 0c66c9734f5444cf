"""Pictures as inputs."""

import io
import struct
import wave

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from case_files import SUITE, model
from command import DIGITS, has_image_codecs, json_of
from echo_model import Echo
from picture_files import chunk, exif, png

needs_codecs = pytest.mark.skipif(not has_image_codecs(), reason="this build has no image codecs")

# Far from black and white, so that the bicubic filter's overshoot is never clipped.
PIXELS = np.random.default_rng(0).integers(64, 192, (12, 20, 3), np.uint8)


def jpeg():
    case = SUITE / "node/test_image_decoder_decode_jpeg_rgb/test_data_set_0"
    file, pixels = (numpy_helper.to_array(onnx.load_tensor(case / f"{n}_0.pb")) for n in ("input", "output"))
    return file.tobytes(), pixels


def resized(height, width, mode="linear"):
    """With these attributes, ONNX's Resize is Pillow's."""
    resize = model(
        f"""(float[h,w,3] x) => (float[a,b,3] y) {{
        y = Resize<mode="{mode}", antialias=1, exclude_outside=1, cubic_coeff_a=-0.5>(x, , , sizes) }}""",
        sizes=np.array([height, width, 3]),
    )
    return ReferenceEvaluator(resize).run(None, {"x": PIXELS.astype(np.float32)})[0]


@pytest.mark.skipif(has_image_codecs(), reason="this build has the image codecs")
def test_build_without_codecs_says_so(tmp_path):
    assert "SARDONYX_CODECS=OFF" in Echo(tmp_path, "float[1,3,h,w]").refusal("p.png", png(PIXELS))


@needs_codecs
def test_example_takes_its_png():
    from_png, from_npy = (
        json_of("run", DIGITS, DIGITS.with_name(name))["outputs"][0]["values"]
        for name in ("sample.png", "sample.npy")
    )
    assert np.argmax(from_png) == 7
    np.testing.assert_allclose(from_png, from_npy, rtol=0.1)


@needs_codecs
@pytest.mark.parametrize(
    ("declared", "picture", "expected"),
    [
        ("uint8[n,3,h,w]", PIXELS, PIXELS.transpose(2, 0, 1)[None]),
        ("uint8[3,12,20]", PIXELS, PIXELS.transpose(2, 0, 1)),
        ("uint8[1,h,w,3]", PIXELS, PIXELS[None]),
        ("uint8[h,w,3]", PIXELS[..., 0], PIXELS[..., [0, 0, 0]]),
        ("uint8[n,1,h,w]", PIXELS[..., 0], PIXELS[None, None, ..., 0]),
        ("uint8[n,h,w,1]", PIXELS[..., 0], PIXELS[None, ..., :1]),
        ("uint8[n,12,20]", PIXELS[..., 0], PIXELS[None, ..., 0]),
        ("uint8[12,20]", PIXELS[..., 0], PIXELS[..., 0]),
    ],
)
def test_layout_comes_from_the_model(declared, picture, expected, tmp_path):
    np.testing.assert_array_equal(Echo(tmp_path, declared).read("p.png", png(picture)), expected, strict=True)


@needs_codecs
def test_colour_becomes_grey_for_one_channel(tmp_path):
    grey = Echo(tmp_path, "uint8[12,20]").read("p.png", png(PIXELS))
    np.testing.assert_allclose(grey, PIXELS @ [0.299, 0.587, 0.114], atol=1)


@needs_codecs
def test_scale_mean_deviation_and_channel_order(tmp_path):
    echo = Echo(tmp_path, "float[h,w,3]")
    np.testing.assert_allclose(echo.read("p.png", png(PIXELS)), PIXELS / 255, atol=1e-6)
    read = echo.read("p.png", png(PIXELS), "--scale", "1/2", "--mean", "1,2,3", "--std", "4", "--bgr")
    np.testing.assert_array_equal(read, (PIXELS[..., ::-1] / 2 - [1, 2, 3]) / 4)


@needs_codecs
@pytest.mark.parametrize(("mode", "options"), [("linear", []), ("cubic", ["--bicubic"])])
@pytest.mark.parametrize(("height", "width"), [(5, 6), (15, 9)])
def test_resizing_matches_the_antialiased_resize_operator(height, width, mode, options, tmp_path):
    read = Echo(tmp_path, f"uint8[{height},{width},3]").read("p.png", png(PIXELS), *options)
    # Each axis rounds to whole numbers.
    np.testing.assert_allclose(read, resized(height, width, mode), atol=1.2)


@needs_codecs
def test_proportions_are_kept_by_crop_and_by_an_open_size(tmp_path):
    halved = resized(6, 10)
    cropped = Echo(tmp_path, "uint8[4,4,3]").read("p.png", png(PIXELS), "--crop", "2/3")
    np.testing.assert_allclose(cropped, halved[1:5, 3:7], atol=1)
    read = Echo(tmp_path, "uint8[h,w,3]").read("p.png", png(PIXELS), "--dim", "h=6")
    np.testing.assert_allclose(read, halved, atol=1)


@needs_codecs
@pytest.mark.parametrize(
    ("orientation", "upright"),
    [
        (1, PIXELS),
        (2, np.fliplr(PIXELS)),
        (3, np.rot90(PIXELS, 2)),
        (4, np.flipud(PIXELS)),
        (5, PIXELS.swapaxes(0, 1)),
        (6, np.rot90(PIXELS, -1)),
        (7, np.rot90(PIXELS, 2).swapaxes(0, 1)),
        (8, np.rot90(PIXELS)),
    ],
)
def test_png_is_turned_upright(orientation, upright, tmp_path):
    file = png(PIXELS, chunk(b"eXIf", exif(orientation, ">")))
    np.testing.assert_array_equal(Echo(tmp_path, "uint8[h,w,3]").read("p.png", file), upright)


@needs_codecs
@pytest.mark.parametrize(
    ("tags", "turns"), [(exif(6, "<"), -1), (exif(6, "<")[:11], 0)], ids=["whole", "cut"]
)
def test_jpeg_is_turned_upright_unless_its_tags_are_damaged(tags, turns, tmp_path):
    file, pixels = jpeg()
    segment = b"\xff\xe1" + struct.pack(">H", len(tags) + 8) + b"Exif\0\0" + tags
    read = Echo(tmp_path, "uint8[h,w,3]").read("misnamed.png", file[:2] + segment + file[2:])
    np.testing.assert_array_equal(read, np.rot90(pixels, turns))


@pytest.mark.parametrize("header", ["BM,x", "BMI,age", "P1,P2", "P6;P7", "P1 P2", "RIFF,WEBP"])
def test_table_that_starts_like_a_picture_is_a_table(header, tmp_path):
    separator = next(mark for mark in ",; " if mark in header)
    table = f"{header}\n1,2\n3,4\n".replace(",", separator)
    assert Echo(tmp_path, "float[n,2]").read("t.csv", table).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("header", ["P1", "P2", "P5", "P6"])
def test_column_under_the_name_of_a_pnm_format_is_a_table(header, tmp_path):
    assert Echo(tmp_path, "float[n]").read("t.csv", f"{header}\n1\n1\n1\n0\n").tolist() == [1, 1, 1, 0]


def test_sound_is_not_taken_for_webp(tmp_path):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(8))
    assert "WebP image" not in Echo(tmp_path, "float[1,3,h,w]").refusal("s.wav", sound.getvalue())


def test_vector_of_bytes_gets_the_file_itself(tmp_path):
    assert Echo(tmp_path, "uint8[n]").read("p.png", png(PIXELS)).tobytes() == png(PIXELS)


@needs_codecs
@pytest.mark.parametrize(
    ("declared", "options", "words"),
    [
        ("float[n,c,h,w]", "", "--shape"),
        ("float[n,64]", "", "not one picture"),
        ("float[2,3,8,8]", "", "not one picture"),
        ("float[1,3,h,w]", "--crop 1", "--crop needs a size"),
        ("float[1,3,8,8]", "--crop 224", "--crop takes a share"),
        ("float[1,3,8,8]", "--mean 1,2", "--mean has 2 values"),
        ("float[1,3,8,8]", "--std 0", "--std cannot be 0"),
        ("int8[1,3,h,w]", "", "does not fit int8"),
        ("float[1,3,0,8]", "", "resized to nothing"),
        ("float[1,3,9000000,9000000]", "", "limit"),
    ],
)
def test_misfit_is_named(declared, options, words, tmp_path):
    assert words in Echo(tmp_path, declared).refusal("p.png", png(PIXELS), *options.split())


@needs_codecs
@pytest.mark.parametrize(("kind", "file"), [("PNG", png(PIXELS)), ("JPEG", jpeg()[0])], ids=["png", "jpeg"])
@pytest.mark.parametrize("share", [0.05, 0.95])
def test_picture_that_is_cut_short_is_refused(kind, file, share, tmp_path):
    assert kind in Echo(tmp_path, "float[1,3,h,w]").refusal("picture", file[: int(len(file) * share)])
