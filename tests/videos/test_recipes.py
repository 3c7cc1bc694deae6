"""The commands in docs/recipes.md."""
import math
import re
import shutil

from browser import played_in_chromium
from common import BINARY, ROOT, InFolder
from PIL import Image, ImageChops, ImageDraw, ImageSequence, ImageStat


class Recipes(InFolder):
    BLOCKS = dict(re.findall(r"^## (.*)\n\n```sh\n([^`]*)```", (ROOT / "docs/recipes.md").read_text(), re.MULTILINE))

    def setUp(self):
        super().setUp()
        (self.folder / "frameseam").symlink_to(BINARY)
        shutil.copy(ROOT / "samples/astronaut.jpg", self.folder / "photo.jpg")
        self.photo = self.frames("photo.jpg")[0]

    def follow_recipe(self):
        """The one that the test is named after."""
        script = next(block for title, block in self.BLOCKS.items() if self.id().endswith(self.name_for(title)))
        return self.succeeds("sh", "-ec", script, env=self.with_folder_first()).stderr.decode()

    @staticmethod
    def name_for(title):
        return "test_" + title.lower().replace(" ", "_")

    def sticker(self):
        """A pan, too large for an emoji's budget."""
        frames = [self.photo.crop((3 * step, step, 3 * step + 201, step + 181)) for step in range(60)]
        frames[0].save(self.folder / "sticker.gif", append_images=frames[1:], duration=40, loop=0)

    def test_each_has_a_test(self):
        self.assertEqual(len(self.BLOCKS), (ROOT / "docs/recipes.md").read_text().count("```sh"))
        self.assertLessEqual({self.name_for(title) for title in self.BLOCKS}, set(dir(self)))

    def test_an_emoji(self):
        self.sticker()
        self.assertIn("to fit in 256 kB", self.follow_recipe())
        self.assertIn((self.folder / "emoji.gif").stat().st_size, range(204_800, 256_001))
        with Image.open(self.folder / "emoji.gif") as emoji:
            length = sum(frame.info["duration"] for frame in ImageSequence.Iterator(emoji))
            self.assertEqual((emoji.size, length), ((128, 128), 2400))

    def test_a_round_avatar(self):
        self.assertEqual(self.follow_recipe(), "")
        alpha = self.frames("avatar.png", "RGBA")[0].getchannel("A")
        self.assertEqual((alpha.size, alpha.getpixel((30, 30)), alpha.getpixel((45, 45))), ((256, 256), 0, 255))
        self.assertAlmostEqual(ImageStat.Stat(alpha).mean[0], 255 * math.pi / 4, delta=0.2)
        self.assertGreater(len(alpha.getcolors()), 50)

    def test_a_product_shot(self):
        product = Image.new("RGB", (1600, 1200), "white")
        product.paste(self.photo.resize((300, 600)), (1100, 150))
        product.save(self.folder / "product.jpg", quality=90)
        self.assertEqual(self.follow_recipe(), "")
        shot = self.frames("shot.jpg", "L")[0]
        self.assertEqual(shot.size, (1000, 1000))
        self.assert_near(shot.point(lambda level: level < 200).getbbox(), (275, 50, 725, 950), 8)

    def test_a_captioned_gif(self):
        self.sticker()
        self.assertEqual(self.follow_recipe(), "")
        before, after = self.frames("sticker.gif", "L"), self.frames("captioned.gif", "L")
        self.assertEqual(len(after), 60)
        for old, new in zip(before, after):
            changed = ImageChops.difference(old, new).point(lambda level: level > 60)
            top, middle, bottom = (sum(changed.crop((0, y, 201, y + 60)).getdata()) for y in (0, 60, 120))
            self.assertEqual((top > 500, middle, bottom > 500), (True, 0, True))

    def test_a_link_card(self):
        self.assertEqual(self.follow_recipe(), "")
        red, _, blue = self.frames("card.jpg")[0].split()
        self.assertEqual(red.size, (1200, 630))
        left, top, right, bottom = blue.point(lambda level: level > 200).getbbox()
        self.assertTrue(64 <= left < 80 and top >= 56 and 900 < right <= 1136 and 300 < bottom <= 476)
        self.assert_near(red.crop((0, 480, 1200, 630)).point(lambda level: level > 200).getbbox(), (66, 58, 330, 92), 6)

    def test_a_watermark(self):
        Image.new("RGB", (300, 150), "lime").save(self.folder / "logo.png")
        self.assertEqual(self.follow_recipe(), "")
        width = round(self.photo.width / 5)
        wanted = self.photo.copy()
        right, bottom = wanted.width - 16, wanted.height - 16
        mark = (right - width, bottom - width // 2, right, bottom)
        wanted.paste("lime", mark, Image.new("L", (width, width // 2), 153))
        difference = ImageChops.difference(self.frames("marked.jpg")[0], wanted)
        self.assertLess(max(ImageStat.Stat(difference).mean + ImageStat.Stat(difference.crop(mark)).mean), 4)

    def test_gif_to_mp4(self):
        self.sticker()
        self.assertEqual(self.follow_recipe(), "")
        played = played_in_chromium(self.folder / "sticker.mp4")
        self.assertEqual((played.get("size"), played.get("duration")), ([202, 182], 2.4))

    def test_vertical_video(self):
        scene = Image.open(ROOT / "samples/rocket.jpg").resize((640, 360))
        for number in range(75):
            frame = scene.copy()
            ImageDraw.Draw(frame).circle((40 + 7.5 * number, 200), 30, "lime")
            frame.save(self.folder / f"{number}.bmp")
        self.ffmpeg("-i %d.bmp -f lavfi -i sine=d=3 -pix_fmt yuv420p clip.mp4")
        self.assertEqual(self.follow_recipe(), "")
        self.assertIn("audio", self.tracks("vertical.mp4"))
        self.ffmpeg("-i vertical.mp4 vertical.apng")
        frames = self.frames("vertical.apng")
        self.assertEqual((len(frames), frames[0].size), (75, (204, 360)))
        for frame in frames:
            red, green, _ = frame.split()
            left, _, right, _ = ImageChops.subtract(green, red).point(lambda level: level > 150).getbbox()
            self.assertGreaterEqual(right - left, 58)

    def test_the_carving_meme(self):
        self.assertEqual(self.follow_recipe(), "")
        start, frames = self.frames("small.png")[0], self.frames("meme.gif")
        changes = [sum(ImageStat.Stat(ImageChops.difference(frames[at], start)).mean) for at in (0, 5, 29)]
        self.assertEqual((len(frames), frames[-1].size, changes), (30, start.size, sorted(set(changes))))
