"""Colour, depth, transparency and shape."""
import array
import json
import math

from browser import played_in_chromium
from common import BINARY, COLOURS, STRIPE, InFolder, stripes
from PIL import Image

# The shares of red and blue in luma, and linear sRGB in other primaries, from ITU-R BT.2087 and SMPTE EG 432.
SHARES = {"smpte170m": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020nc": (0.2627, 0.0593), "smpte240m": (0.212, 0.087)}
PRIMARIES = {
    "bt709": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "smpte432": [(0.8225, 0.1775, 0), (0.0332, 0.9668, 0), (0.0171, 0.0724, 0.9105)],
    "bt2020": [(0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.0880, 0.8956)],
}
# None is so bright that HDR's highlights reach down to it, or so pure that rounding takes it out of sRGB.
MIDDLE_TONES = [(170, 60, 50), (60, 170, 80), (50, 80, 180), (180, 140, 110), (118, 118, 118), (40, 40, 40)]
WHITE_NITS = 203


def light(level):
    return level / 3294.6 if level <= 10.31 else ((level / 255 + 0.055) / 1.055) ** 2.4


def srgb(rgb):
    return [12.92 * part if part <= 0.0031308 else 1.055 * part ** (1 / 2.4) - 0.055 for part in rgb]


def pq(rgb):
    powers = [(part * WHITE_NITS / 10_000) ** (2610 / 16384) for part in rgb]
    return [((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32) for power in powers]


def hlg(rgb):
    shown = [part * WHITE_NITS / 1000 for part in rgb]
    luminance = 0.2627 * shown[0] + 0.6780 * shown[1] + 0.0593 * shown[2]
    scene = [part * luminance ** (-0.2 / 1.2) for part in shown]
    return [math.sqrt(3 * part) if part <= 1 / 12 else 0.17883277 * math.log(12 * part - 0.28466892) + 0.55991073 for part in scene]


CURVES = {"bt709": srgb, "iec61966-2-1": srgb, "smpte2084": pq, "arib-std-b67": hlg}


def coded(colour, matrix, primaries, curve, bits, is_full):
    """The Y, U and V of an sRGB colour."""
    red, green, blue = CURVES[curve]([sum(weight * light(level) for weight, level in zip(row, colour)) for row in PRIMARIES[primaries]])
    red_share, blue_share = SHARES[matrix]
    luma = red_share * red + (1 - red_share - blue_share) * green + blue_share * blue
    unit = 2 ** (bits - 8)
    black, luma_levels, chroma_levels = (0, 2**bits - 1, 2**bits - 1) if is_full else (16 * unit, 219 * unit, 224 * unit)
    chromas = [(blue - luma) / (2 - 2 * blue_share), (red - luma) / (2 - 2 * red_share)]
    return [round(black + luma * luma_levels), *(min(round(128 * unit + chroma * chroma_levels), 2**bits - 1) for chroma in chromas)]


class Colour(InFolder):
    def coded_video(self, name, row, matrix, primaries, curve, bits, is_full=False):
        """Two frames, with no loss, whose rows have these colours. Each colour is two pixels wide."""
        lumas, blues, reds = zip(*(coded(colour, matrix, primaries, curve, bits, is_full) for colour in row))
        planes = [luma for luma in lumas for _ in range(2)] * 16 + list(blues) * 8 + list(reds) * 8
        form, kind = ("yuv420p", "B") if bits == 8 else (f"yuv420p{bits}le", "H")
        tags = f"-colorspace {matrix} -color_primaries {primaries} -color_trc {curve} -color_range {'pc' if is_full else 'tv'}"
        source = f"-f rawvideo -pix_fmt {form} -s {2 * len(row)}x16 {tags} -i -"
        self.ffmpeg(f"{source} -c:v libvpx-vp9 -lossless 1 {tags} {name}", input=array.array(kind, planes * 2).tobytes())

    def test_every_matrix_range_gamut_and_curve_gives_the_same_colours(self):
        row = [colour for colour in MIDDLE_TONES for _ in range(STRIPE // 2)]
        for coding in [
            ("smpte170m", "bt709", "bt709", 8, True),
            ("smpte240m", "bt709", "bt709", 8),
            ("bt709", "bt709", "bt709", 10, True),
            ("bt709", "smpte432", "iec61966-2-1", 8),
            ("bt709", "smpte432", "bt709", 12),
            ("bt2020nc", "bt2020", "bt709", 10),
            ("bt2020nc", "bt2020", "smpte2084", 10),
            ("bt2020nc", "bt2020", "arib-std-b67", 10),
        ]:
            with self.subTest(coding):
                self.coded_video("in.webm", row, *coding)
                self.assertEqual(self.frameseam("composite in.webm -o o.gif"), "")
                self.assert_stripes(lambda x: self.frames("o.gif")[0].getpixel((x, 8)), 3 if coding[3] == 8 else 1, MIDDLE_TONES)

    def test_pure_colours_survive_each_kind_of_planes(self):
        stripes(COLOURS).resize((192, 76), Image.NEAREST).save(self.folder / "stripes.png")
        to_709 = "-vf scale=out_color_matrix=bt709:flags=accurate_rnd,setparams=colorspace=bt709 -colorspace bt709"
        for name, flags in [
            ("a.mp4", f"{to_709} -pix_fmt yuv420p -crf 4"),
            ("b.mp4", "-pix_fmt yuvj420p -crf 4"),
            ("c.mov", f"{to_709} -color_primaries bt709 -color_trc bt709 -pix_fmt yuv422p10le -c:v prores_ks"),
            ("d.mkv", f"{to_709} -pix_fmt yuv444p16le -c:v ffv1"),
            ("e.mkv", "-pix_fmt yuv411p -c:v ffv1"),
            ("f.mov", "-c:v qtrle"),
            ("g.mov", "-pix_fmt rgb48be -c:v png"),
            ("h.mp4", "-c:v libx264rgb -crf 0"),
            ("i.mov", "-c:v mjpeg -q:v 1"),
        ]:
            with self.subTest(name):
                self.ffmpeg(f"-i stripes.png {flags} {name}")
                self.assertEqual(self.frameseam(f"composite {name} -o o.png"), "")
                self.assert_stripes(lambda x: self.frames("o.png")[0].getpixel((x, 30)), 4)

    def test_hdr_is_converted_before_it_is_rounded_to_8_bits(self):
        self.coded_video("in.webm", [(level,) * 3 for level in range(1, 181)], "bt2020nc", "bt2020", "smpte2084", 10)
        self.frameseam("composite in.webm -o o.png")
        greys = [self.frames("o.png")[0].getpixel((2 * at, 8))[1] for at in range(180)]
        self.assertGreater(len(set(greys)), 170)
        self.assert_near(greys, range(1, 181), 1)

    def test_a_frame_keeps_its_depth_and_its_gamut_where_the_format_can(self):
        self.coded_video("in.webm", MIDDLE_TONES * 2, "bt709", "smpte432", "iec61966-2-1", 10)
        self.frameseam("composite in.webm -o o.png --frame 0")
        self.frameseam("composite in.webm -o o.jpg --frame 0")
        self.assertEqual((self.folder / "o.png").read_bytes()[24], 16)
        with Image.open(self.folder / "o.jpg") as photo:
            self.assertIn("icc_profile", photo.info)

    def test_with_no_tag_the_size_tells_the_matrix_in_a_file_as_in_a_pipe(self):
        for width, height, matrix in [(1280, 16, "bt709"), (16, 720, "bt709"), (720, 576, "smpte170m")]:
            levels = coded(MIDDLE_TONES[1], matrix, "bt709", "bt709", 8, False)
            planes = b"".join(bytes([level]) * (width * height // share) for level, share in zip(levels, [1, 4, 4]))
            y4m = f"YUV4MPEG2 W{width} H{height} F25:1\nFRAME\n".encode() + planes
            self.ffmpeg("-i - -qp 0 in.mp4", input=y4m)
            for source in ["in.mp4", "-"]:
                for flags, is_right in [("", True), ("--input-matrix bt601", matrix != "bt709"), ("--input-matrix bt709", matrix == "bt709")]:
                    self.frameseam(f"composite {source} -o o.png {flags}", input=y4m)
                    errors = [abs(got - wanted) for got, wanted in zip(self.frames("o.png")[0].getpixel((8, 8)), MIDDLE_TONES[1])]
                    self.assertEqual(max(errors) <= 2, is_right, (width, source, flags))


class Transparency(InFolder):
    def setUp(self):
        super().setUp()
        frames = [Image.new("RGBA", (63, 31), (0, 0, 0, 0)) for _ in range(2)]
        for frame, colour in zip(frames, [(250, 200, 40), (40, 200, 250)]):
            frame.paste((*colour, 255), (17, 0, 40, 31))
            frame.paste((*colour, 128), (40, 0, 63, 31))
        frames[0].save(self.folder / "in.png", append_images=frames[1:], duration=200)

    def assert_as_drawn(self, pixel_at):
        self.assertLessEqual(pixel_at(4)[3], 2)
        self.assert_near(pixel_at(28), (40, 200, 250, 255), 6)
        self.assert_near(pixel_at(52), (40, 200, 250, 128), 6)

    def test_it_is_read(self):
        for name, flags in [
            ("a.webm", "-pix_fmt yuva420p -crf 4"),
            ("b.webm", "-pix_fmt yuva420p -c:v libvpx -auto-alt-ref 0 -crf 4 -b:v 1M"),
            ("c.mov", "-pix_fmt yuva444p10le -c:v prores_ks -profile:v 4444"),
            ("d.mov", "-c:v qtrle"),
        ]:
            with self.subTest(name):
                self.ffmpeg(f"-i in.png -r 5 {flags} {name}")
                self.assertEqual(self.frameseam(f"composite {name} -o o.png"), "")
                self.assert_as_drawn(lambda x: self.frames("o.png", "RGBA")[-1].getpixel((x, 15)))

    def test_it_is_written_to_webm(self):
        self.assertEqual(self.frameseam("composite in.png -o o.webm"), "")
        self.ffmpeg("-i o.webm -f lavfi -i sine=d=0.4 -c:v copy sounding.webm")
        self.assertEqual(self.frameseam("composite sounding.webm -o p.webm --keep-metadata"), "")
        self.frameseam("composite in.png -o q.webm --quality 100")
        budget = (self.folder / "q.webm").stat().st_size - 1
        self.assertIn("to fit", self.frameseam(f"composite in.png -o q.webm --quality 100 --max-bytes {budget}"))
        for name in ["o.webm", "p.webm", "q.webm"]:
            with self.subTest(name):
                row = played_in_chromium(self.folder / name)["row"]
                self.assert_as_drawn(lambda x, row=row: row[4 * x : 4 * x + 4])

    def test_only_a_picture_that_needs_it_gets_it(self):
        for line, has_alpha in [
            ("stripes.gif", False),
            ("in.png --background white", False),
            ("stripes.gif --width 100 --height 100 --fit contain", True),
        ]:
            self.frameseam(f"composite {line} -o o.webm")
            self.assertEqual("alpha_mode" in json.dumps(self.tracks("o.webm")).lower(), has_alpha, line)

    def test_a_video_that_loses_it_says_so(self):
        self.frameseam("composite in.png -o in.webm")
        self.assertIn("only WebM keeps it", self.frameseam("composite in.webm -o o.mp4"))
        self.assertEqual(self.frameseam("composite in.webm -o o.mp4 --background black"), "")

    def test_a_video_is_an_overlay_with_it(self):
        self.frameseam("composite in.png -o in.webm")
        Image.new("RGB", (64, 32), "black").save(self.folder / "black.png")
        self.assertEqual(self.frameseam("composite black.png -o o.png --overlay in.webm"), "")
        last = self.frames("o.png")[1]
        self.assert_near([*last.getpixel((4, 15)), *last.getpixel((52, 15))], [0, 0, 0, 20, 100, 125], 4)


class Shape(InFolder):
    def info(self, name):
        info = json.loads(self.succeeds(BINARY, "info", name, "--json").stdout)
        return [info[key] for key in ["format", "width", "height", "frames"]]

    def test_pixels_come_out_square(self):
        self.clip("in.mp4", "-vf setsar=3/2")
        self.assertEqual(self.info("in.mp4"), ["mp4", 240, 90, 25])
        self.frameseam("composite in.mp4 -o o.png --frame 0")
        self.assert_near(self.frames("o.png")[0].getpixel((238, 88)), (0, 255, 255), 20)

    def test_a_phones_video_is_turned_upright(self):
        self.ffmpeg("-i stripes.gif -ss 0.2 -frames:v 1 -vf scale=192:76 -pix_fmt yuv420p -crf 4 flat.mp4")
        file = (self.folder / "flat.mp4").read_bytes()
        # The track's header ends with its matrix, and then its size.
        matrix = file.index(b"tkhd") + 44
        quarter_turn = b"".join(number.to_bytes(4, "big", signed=True) for number in [0, 1 << 16, 0, -1 << 16, 0])
        (self.folder / "in.mp4").write_bytes(file[:matrix] + quarter_turn + file[matrix + 20 :])
        self.assertEqual(self.info("in.mp4"), ["mp4", 76, 192, 1])
        self.frameseam("composite in.mp4 -o o.mp4 --keep-metadata")
        self.frameseam("composite o.mp4 -o o.png")
        self.assert_stripes(lambda y: self.frames("o.png")[0].getpixel((2, y)), 6)

    def test_a_recording_that_changes_size_keeps_its_shape(self):
        marked = "-metadata:s:v alpha_mode=1"
        for first, full_range, flags in [("160x90", "tv", ""), ("161x91", "tv", marked), ("160x90", "pc", ""), ("160x90", "pc", marked)]:
            for number, size in enumerate([first, "90x160", "426x240"]):
                white = f"color=white:{size}:10:3,format=rgb24,scale={size.replace('x', ':')}:out_range={full_range},format=yuv420p"
                self.ffmpeg(f"-f lavfi -i {white} -pix_fmt yuv420p -color_range {full_range} -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -lossless 1 {number}.webm")
            (self.folder / "list").write_text("file 0.webm\nfile 1.webm\nfile 2.webm\n")
            self.ffmpeg(f"-f concat -i list -c copy {flags} in.webm")
            with self.subTest(first=first, range=full_range, flags=flags):
                self.assertEqual(self.frameseam("composite in.webm -o o%d.png"), "")
                width, height = map(int, first.split("x"))
                boxes = [self.frames(f"o{number}.png", "L")[0].point(lambda level: level > 4).getbbox() for number in [29, 30, 60]]
                self.assertEqual([boxes[0], boxes[2]], [(0, 0, width, height)] * 2)
                self.assert_near(boxes[1], (55, 0, 105, height), 2)
                turned = self.frames("o59.png", "RGBA")[0]
                self.assert_near([*turned.getpixel((9, 9)), *turned.getpixel((80, 9))], [0, 0, 0, *[255] * 5], 2)

    def test_a_tiny_frame_is_whole_whatever_it_begins_with(self):
        """ffmpeg leaves such beginnings out of the frames that it sends."""
        frames = [start + bytes(range(100, 164 - len(start))) for start in [b"\0\0\1\xb6", b"\0\0\1", b"\xff\xfa", b"\xff\xfd"]] * 2
        self.ffmpeg("-f rawvideo -pix_fmt gray -s 8x8 -color_range pc -i - -c:v ffv1 in.mkv", input=b"".join(frames))
        self.frameseam("composite in.mkv -o o.rgba")
        self.assertEqual((self.folder / "o.rgba").read_bytes()[::4], b"".join(frames))
