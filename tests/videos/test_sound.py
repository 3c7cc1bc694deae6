"""Sound keeps to the picture, and never fails a job."""
import itertools
import random

from common import SAMPLE_RATE, InFolder

FPS = 30
SCREEN_FPS = 60
# A tone sounds for as long as each of these runs of frames is shown.
TONES = [range(first, first + 6) for first in [9, 33, 48, 84, 108, 126, 165]]
FRAMES = 180


class Sync(InFolder):
    def recording(self, name, flags="", delays=(1 / FPS,) * FRAMES, picture_at=0):
        self.numbered(f"picture-{name}", delays, "-g 15", first=picture_at)
        times = self.times(f"picture-{name}")
        gate = "+".join(f"between(t,{times[tone.start]},{times[tone.stop]})" for tone in TONES)
        sound = f"-f lavfi -i aevalsrc='0.5*sin(5000*t)*({gate})':s=44100:d={times[-1]}"
        self.ffmpeg(f"-copyts -i picture-{name} {sound} -c:v copy {flags} {name}")

    def heard(self, name):
        """When each tone starts and ends, to 2 milliseconds."""
        samples, block = self.samples(name), SAMPLE_RATE // 500
        is_loud = [max(map(abs, samples[at : at + block])) > 5000 for at in range(0, len(samples), block)]
        runs = [[at for at, _ in run] for loud, run in itertools.groupby(enumerate(is_loud), lambda pair: pair[1]) if loud]
        return [(run[0] / 500, (run[-1] + 1) / 500) for run in runs]

    def assert_in_time(self, name, speed=1):
        """Each tone starts and ends within a frame of when its pictures do."""
        times, numbers = self.times(name), self.numbers(name)
        is_due = [any(number in tone for tone in TONES) for number in numbers]
        runs = [[at for at, _ in run] for due, run in itertools.groupby(enumerate(is_due), lambda pair: pair[1]) if due]
        shown = [(times[run[0]], times[run[-1] + 1]) for run in runs]
        heard = self.heard(name)
        frame = max(1 / FPS / speed, 1 / SCREEN_FPS)
        for spans, others in [(shown, heard), (heard, shown)]:
            for start, end in spans:
                error = min((max(abs(start - other[0]), abs(end - other[1])) for other in others), default=1)
                self.assertTrue(error <= frame or end - start < 2 * frame, (shown, heard))
        self.assertAlmostEqual(self.sound_length(name), times[-1], delta=0.06)
        return len(shown)

    def test_it_is_copied_where_it_can_be(self):
        self.clip("in.mp4")
        self.assertEqual(self.frameseam("seamcarve in.mp4 -o o.mov --width 150 --fps 10"), "")
        sound = [self.ffmpeg(f"-i {name} -map 0:a -c copy -f md5 -") for name in ["in.mp4", "o.mov"]]
        self.assertEqual(sound[0], sound[1])

    def test_it_keeps_to_the_picture_from_file_to_file(self):
        uneven = random.Random(2).choices([0.02, 0.03, 0.05], k=FRAMES)
        for source, options in [("a.mp4", {}), ("b.mkv", {"flags": "-c:a aac"}), ("c.webm", {"delays": uneven}), ("d.mp4", {"picture_at": 0.5})]:
            self.recording(source, **options)
            for name in ["o.mp4", "o.webm"]:
                with self.subTest(source=source, name=name):
                    self.assertEqual(self.frameseam(f"composite {source} -o {name}"), "")
                    self.assertEqual(self.assert_in_time(name), len(TONES))

    def test_opus_keeps_its_place_when_a_browser_has_put_it_in_mp4(self):
        self.recording("own.mp4", "-c:a libopus -use_editlist 0")
        file = (self.folder / "own.mp4").read_bytes()
        # Chromium has the decoder skip 80 ms.
        skip = file.index(b"dOps") + 6
        (self.folder / "in.mp4").write_bytes(file[:skip] + (3840).to_bytes(2, "big") + file[skip + 2 :])
        self.frameseam("composite in.mp4 -o o.webm")
        before, after = (self.heard(name)[0][0] - self.times(name)[TONES[0].start] for name in ["in.mp4", "o.webm"])
        self.assertAlmostEqual(before, after, delta=1 / FPS)

    def test_it_follows_each_speed(self):
        self.recording("in.mp4")
        for speed in [0.25, 0.5, 0.8, 1.5, 2, 4]:
            with self.subTest(speed):
                self.assertEqual(self.frameseam(f"composite in.mp4 -o o.mp4 --speed {speed}"), "")
                self.assertEqual(self.assert_in_time("o.mp4", speed), len(TONES))

    def test_it_follows_any_mixture_of_cuts_speed_and_direction(self):
        self.recording("in.mp4")
        self.recording("in.webm", picture_at=0.3)
        dice = random.Random(3)
        tones = 0
        for _ in range(12):
            speed = dice.choice([0.5, 1, 1, 1.25, 2])
            maybe = [f"--start {dice.uniform(0, 3):.2f}", f"--duration {dice.uniform(2, 5):.2f}", f"--frames {dice.randrange(20)}..{dice.randrange(60, 200)}", "--reverse"]
            flags = " ".join([f"--speed {speed}", *(flag for flag in maybe if dice.random() < 0.5)])
            source, name = dice.choice(["in.mp4", "in.webm"]), dice.choice(["o.mp4", "o.webm"])
            with self.subTest(source=source, name=name, flags=flags):
                self.assertEqual(self.frameseam(f"composite {source} -o {name} {flags}"), "")
                tones += self.assert_in_time(name, speed)
        self.assertGreater(tones, 30)


class Tracks(InFolder):
    def sounds(self, name):
        return [(track["codec_name"], track["channels"]) for track in self.probe(name, "-show_streams -select_streams a")["streams"]]

    def test_one_that_cannot_be_decoded_is_left_out_and_the_rest_stay(self):
        self.clip("two.mov", "-map 0 -map 1 -map 1 -c:a:0 alac -c:a:1 aac")
        (self.folder / "in.mov").write_bytes((self.folder / "two.mov").read_bytes().replace(b"alac", b"apac"))
        for name, flags, codec in [("o.mp4", "", "aac"), ("o.webm", "--reverse", "opus")]:
            self.assertRegex(self.frameseam(f"composite in.mov -o {name} {flags}"), r"sound track 1 \(\w*apac\) is left out")
            self.assertEqual(self.sounds(name), [(codec, 1)])

    def test_surround_sound_goes_into_any_file(self):
        for layout, channels in [("5.1(side)", 6), ("quad(side)", 6), ("7.1", 8)]:
            self.clip("in.mkv", f"-af aformat=channel_layouts={layout} -c:a flac")
            for name, flags, codec in [("o.webm", "", "opus"), ("o.mp4", "--reverse", "aac")]:
                with self.subTest(layout=layout, name=name):
                    self.assertEqual(self.frameseam(f"composite in.mkv -o {name} {flags}"), "")
                    self.assertEqual(self.sounds(name), [(codec, channels)])

    def test_one_whose_channels_change_midway_keeps_its_length(self):
        parts = [self.ffmpeg(f"-f lavfi -i sine=d=2:r=48000 -ac {channels} -f ac3 -") for channels in [2, 6]]
        self.ffmpeg("-f lavfi -i testsrc2=64x32:25:4 -f ac3 -i - -c:a copy in.mkv", input=b"".join(parts))
        for flags, seconds in [("", 4), ("--speed 2 --reverse", 2)]:
            self.assertEqual(self.frameseam(f"composite in.mkv -o o.mp4 {flags}"), "")
            samples = self.ffmpeg(f"-i o.mp4 -vn -ac 1 -ar {SAMPLE_RATE} -f u8 -")
            self.assertAlmostEqual(len(samples) / SAMPLE_RATE, seconds, delta=0.1)

    def test_a_cut_where_the_sound_has_ended_is_silent(self):
        self.ffmpeg("-f lavfi -i testsrc2=64x32:25:8 -f lavfi -i sine=d=1 in.mp4")
        for flags in ["--start 6", "--start 6 --duration 1", "--start 6 --reverse", "--start 6 --speed 3", "--frame 199 --speed 1000", "--frame 199 --speed 0.001"]:
            self.assertNotIn("sound", self.frameseam(f"composite in.mp4 -o o.mp4 {flags}"))
            self.assertLess(max(self.samples("o.mp4"), default=0), 100)

    def test_it_can_be_left_out(self):
        self.clip("in.mp4")
        self.assertEqual(self.frameseam("composite in.mp4 -o o.mp4 --audio none"), "")
        self.assertEqual(self.sounds("o.mp4"), [])
