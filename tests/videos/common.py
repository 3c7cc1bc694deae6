"""A folder for each test, the program, and ways to make videos and look into them."""
import array
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from PIL import Image, ImageSequence

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ["TESTED_BINARY"])
# The program may have another ffmpeg than the one that makes its inputs and judges its outputs.
PROGRAM_ENV = {**os.environ, "PATH": os.environ["TESTED_PATH"]}
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (250, 200, 160), (20, 20, 20), (128, 128, 128), (255, 255, 255), (30, 140, 90)]
STRIPE = 24
SAMPLE_RATE = 8000


def stripes(order):
    """Both of its sides are odd."""
    image = Image.new("RGB", (STRIPE * len(COLOURS) - 1, 75))
    for number, colour in enumerate(order):
        image.paste(colour, (number * STRIPE, 0, (number + 1) * STRIPE, image.height))
    return image


def numbered_frame(number):
    """Two grey pixels, which give the number in base 16."""
    return Image.frombytes("L", (2, 1), bytes(16 * digit + 8 for digit in divmod(number, 16)))


def starts(delays):
    """When each frame begins, and then when the last ends."""
    return [0, *itertools.accumulate(delays)]


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        stripes(COLOURS[::-1]).save(self.folder / "stripes.gif", append_images=[stripes(COLOURS)], duration=[200, 300])

    def run_in_folder(self, *command, **options):
        options.setdefault("env", PROGRAM_ENV if command[0] == BINARY else None)
        return subprocess.run(command, cwd=self.folder, capture_output=True, timeout=300, **options)

    def succeeds(self, *command, **options):
        run = self.run_in_folder(*command, **options)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run

    def frameseam(self, line, **options):
        """Gives its warnings."""
        return self.succeeds(BINARY, *line.split(), **options).stderr.decode()

    def fails(self, line, cause, **options):
        """Gives its error."""
        before = set(self.folder.iterdir())
        run = self.run_in_folder(BINARY, *line.split(), **options)
        self.assertIn(run.returncode, (1, 2))
        self.assertRegex(run.stderr.decode(), f"^.*{cause}.*\\n$")
        self.assertEqual(set(self.folder.iterdir()), before)
        return run.stderr.decode()

    def stand_in(self, program, script):
        """Puts a shell script into the folder under a program's name. In it, REAL is that program."""
        real = shutil.which(program, path=PROGRAM_ENV["PATH"])
        (self.folder / program).write_text(f"#!/bin/sh\n{script.replace('REAL', real)}\n")
        (self.folder / program).chmod(0o755)

    def with_folder_first(self):
        return {**PROGRAM_ENV, "PATH": f"{self.folder}:{PROGRAM_ENV['PATH']}"}

    def ffmpeg(self, line, **options):
        return self.succeeds("ffmpeg", "-v", "error", "-y", *line.split(), **options).stdout

    def clip(self, name, flags=""):
        """A second of 25 frames, with a tone."""
        self.ffmpeg(f"-f lavfi -i testsrc2=160x90:25:1 -f lavfi -i sine=d=1 {flags} {name}")

    def numbered(self, name, delays, flags="", size=(64, 32), first=0):
        """A video whose frames show their numbers and last `delays` seconds. The first begins at `first`."""
        ticks = [round(90_000 * (first + time)) for time in starts(delays)]
        steps = [f"gte(N,{number})*{ticks[number] - ticks[number - 1]}" for number in range(1, len(delays))]
        while len(steps) > 1:
            steps = [f"({'+'.join(steps[at : at + 8])})" for at in range(0, len(steps), 8)]
        filters = f"settb=1/90000,setpts='{'+'.join([str(ticks[0]), *steps])}',scale={size[0]}:{size[1]}:flags=neighbor,format=yuv420p"
        frames = b"".join(numbered_frame(number).tobytes() for number in range(len(delays)))
        is_steady = len(set(delays)) == 1
        source = f"-f rawvideo -pix_fmt gray -s 2x1 -framerate {1 / delays[0]} -i -"
        # With B-frames, a file of uneven frames would have a wrong length.
        coding = f"-fps_mode passthrough -enc_time_base 1/90000 -crf 10 {'' if is_steady else '-bf 0'} {flags}"
        self.ffmpeg(f"{source} -vf {filters} {coding} {name}", input=frames)
        if not is_steady and "-live" not in flags:
            (self.folder / name).rename(self.folder / f"short-{name}")
            duration = rf"if(eq(N\,{len(delays) - 1})\,round({delays[-1]}/TB)\,DURATION)"
            self.ffmpeg(f"-copyts -i short-{name} -c copy -bsf:v setts=pts=PTS:dts=DTS:duration={duration} {name}")

    def probe(self, name, flags):
        return json.loads(self.succeeds("ffprobe", "-v", "0", "-of", "json", *flags.split(), f"file:{name}").stdout)

    def tracks(self, name):
        return {track["codec_type"]: track for track in self.probe(name, "-show_streams -count_frames")["streams"]}

    def numbers(self, name):
        """Those that the frames of a `numbered` video show."""
        levels = self.ffmpeg(f"-i {name} -fps_mode passthrough -enc_time_base 1/90000 -vf scale=6:1:flags=area -pix_fmt gray -f rawvideo -")
        return [high // 16 * 16 + low // 16 for high, low in zip(levels[1::6], levels[4::6])]

    def times(self, name):
        """When each frame begins, and then when the track says that it ends."""
        report = self.probe(name, "-select_streams v -show_streams -show_entries packet=pts_time")
        track = report["streams"][0]
        times = sorted(float(packet["pts_time"]) for packet in report["packets"])
        if "duration" in track:
            return [*times, times[0] + float(track["duration"])]
        hours, minutes, seconds = map(float, track["tags"]["DURATION"].split(":"))
        return [*times, 3600 * hours + 60 * minutes + seconds]

    def assert_times(self, name, wanted, end_slack=0.002):
        """They count from its first frame. WebM rounds them to milliseconds."""
        times = self.times(name)
        self.assertEqual(len(times), len(wanted))
        for number, (time, due) in enumerate(zip(times, wanted), 1):
            self.assertAlmostEqual(time - times[0], due, delta=end_slack if number == len(times) else 0.002, msg=(number, times))

    def samples(self, name, track=0):
        """Its sound in one channel, from the file's time 0."""
        filters = f"aresample={SAMPLE_RATE}:async=1:first_pts=0"
        return array.array("h", self.ffmpeg(f"-copyts -i {name} -map 0:a:{track} -af {filters} -ac 1 -f s16le -"))

    def sound_length(self, name):
        return len(self.samples(name)) / SAMPLE_RATE

    def frames(self, name, mode="RGB"):
        with Image.open(self.folder / name) as image:
            return [frame.convert(mode) for frame in ImageSequence.Iterator(image)]

    def assert_near(self, shown, wanted, slack):
        self.assertLessEqual(max(abs(a - b) for a, b in zip(shown, wanted)), slack, (shown, wanted))

    def assert_stripes(self, pixel_at, slack, colours=COLOURS):
        for number, colour in enumerate(colours):
            self.assert_near(pixel_at(number * STRIPE + STRIPE // 2), colour, slack)
