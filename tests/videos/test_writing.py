"""The files that are written: what plays them, their budgets, and what a failure leaves."""
import os
import re
import select
import subprocess

from browser import played_in_chromium
from common import BINARY, PROGRAM_ENV, ROOT, InFolder


class Writing(InFolder):
    def test_a_gif_of_odd_size_plays_in_chromium_in_its_colours(self):
        for name in ["o.mp4", "o.mov", "o.webm"]:
            with self.subTest(name):
                self.assertEqual(self.frameseam(f"composite stripes.gif -o {name}"), "")
                played = played_in_chromium(self.folder / name)
                self.assertEqual(played.get("size"), [192, 76], played)
                self.assertAlmostEqual(played["duration"], 0.5, places=2)
                self.assert_stripes(lambda x, row=played["row"]: row[4 * x : 4 * x + 3], 4)

    def test_a_file_has_what_phones_need(self):
        self.frameseam("composite stripes.gif -o o.mp4 --quality 100")
        wanted = {"codec_name": "h264", "profile": "High", "pix_fmt": "yuv420p", "color_space": "smpte170m", "color_primaries": "bt709", "color_range": "tv"}
        self.assertLessEqual(wanted.items(), self.tracks("o.mp4")["video"].items())
        self.frameseam("composite o.mp4 -o p.mp4")
        self.assertLessEqual({**wanted, "color_space": "bt709"}.items(), self.tracks("p.mp4")["video"].items())
        file = (self.folder / "o.mp4").read_bytes()
        self.assertLess(file.index(b"moov"), file.index(b"mdat"))

    def test_a_filmed_gif_becomes_a_tenth_of_its_size(self):
        self.ffmpeg(f"-loop 1 -i {ROOT}/samples/coffee.jpg -vf crop=320:180:3*n:2*n,noise=alls=4:allf=t -frames:v 30 pan.gif")
        self.frameseam("composite pan.gif -o pan.mp4")
        self.assertLess(10 * (self.folder / "pan.mp4").stat().st_size, (self.folder / "pan.gif").stat().st_size)

    def test_a_video_goes_from_pipe_to_pipe(self):
        self.clip("in.mp4")
        piped = self.succeeds(BINARY, "composite", "-", "-o", "-", "--format", "mp4", input=(self.folder / "in.mp4").read_bytes())
        (self.folder / "o.mp4").write_bytes(piped.stdout)
        self.assertEqual(self.tracks("o.mp4")["video"]["nb_read_frames"], "25")
        self.assertIn("audio", self.tracks("o.mp4"))

    def test_a_video_that_could_not_be_finished_replaces_nothing(self):
        # This ffmpeg has this many blocks of disk. It says nothing and exits with 0, as some versions do.
        self.stand_in("ffmpeg", 'case "$*" in *-codecs*) ;; *) ulimit -f $BLOCKS ;; esac\ntrap "" XFSZ\nREAL "$@" 2>/dev/null\nexit 0')
        for name, flags in [("mine.mp4", ""), ("mine.webm", ""), ("mine.mp4", "--reverse")]:
            self.clip(name)
            original = (self.folder / name).read_bytes()
            self.frameseam(f"composite {name} -o whole-{name} {flags}")
            blocks = ((self.folder / f"whole-{name}").stat().st_size - 1) // 512
            for room in [0, blocks // 2, blocks]:
                with self.subTest(name=name, flags=flags, room=room):
                    variables = {**self.with_folder_first(), "BLOCKS": str(room)}
                    run = self.run_in_folder(BINARY, "composite", name, "-o", name, "--overwrite", *flags.split(), env=variables)
                    self.assertEqual((run.returncode, (self.folder / name).read_bytes()), (1, original))
                    self.assertIn(b"cannot write", run.stderr)

    def test_a_failure_leaves_nothing(self):
        self.clip("in.mp4")
        self.fails("composite stripes.gif -o o.mp4 --width 40000 --height 2 --fit fill", "ffmpeg failed")
        self.fails("composite in.mp4 -o o.webm --width 4000 --timeout 0.5", "deadline")

    def test_a_signal_ends_ffmpeg_too(self):
        self.clip("in.mp4")
        os.mkfifo(self.folder / "alive")
        self.stand_in("ffmpeg", 'case "$*" in *atempo*) exec sleep 600 > alive ;; esac\nexec REAL "$@"')
        command = [BINARY, "composite", "in.mp4", "-o", "o.mp4", "--speed", "2"]
        with subprocess.Popen(command, cwd=self.folder, env=self.with_folder_first()) as program, open(self.folder / "alive") as alive:
            program.terminate()
            self.assertEqual(select.select([alive], [], [], 60)[0], [alive])
        self.assertEqual((program.returncode, (self.folder / "o.mp4").exists()), (130, False))

    def test_without_x264_another_encoder_is_used_or_named(self):
        hides = 'case "$*" in *libx264*) exit 1 ;; *-codecs*) REAL "$@" | sed -E "s/ ($HIDDEN)//g" ;; *) exec REAL "$@" ;; esac'
        self.stand_in("ffmpeg", hides)
        neither = {**self.with_folder_first(), "HIDDEN": "libx264|libopenh264"}
        self.fails("composite stripes.gif -o o.mp4", "libx264 or libopenh264.*install", env=neither)
        if b"libopenh264" not in subprocess.check_output(["ffmpeg", "-v", "0", "-encoders"], env=PROGRAM_ENV):
            self.skipTest("this ffmpeg has no OpenH264")
        other = {**neither, "HIDDEN": "libx264"}
        self.assertEqual(self.frameseam("composite stripes.gif -o o.mp4", env=other), "")
        played = played_in_chromium(self.folder / "o.mp4")
        self.assertEqual(played.get("duration"), 0.5, played)
        self.assert_stripes(lambda x: played["row"][4 * x : 4 * x + 3], 4)


class Budgets(InFolder):
    def setUp(self):
        super().setUp()
        self.ffmpeg("-f lavfi -i testsrc2=160x90:25:2,noise=alls=20:allf=t -f lavfi -i anoisesrc=d=2:seed=1 -ac 2 -b:a 192k -crf 14 in.mp4")

    def size(self, name):
        return (self.folder / name).stat().st_size

    def test_a_file_nearly_fills_its_budget_and_keeps_its_frames_and_sound(self):
        for name in ["o.mp4", "o.webm"]:
            for budget in [150_000, 40_000]:
                with self.subTest(name=name, budget=budget):
                    warning = self.frameseam(f"composite in.mp4 -o {name} --max-bytes {budget}")
                    self.assertRegex(warning, r"to fit in .*, it has quality \d+.*; it takes [\d.,]+ \w+ \(\d+%\)\n$")
                    self.assertIn(self.size(name), range(budget * 3 // 4, budget + 1))
                    self.assert_times(name, [frame / 25 for frame in range(51)])
                    self.assertAlmostEqual(self.sound_length(name), 2, delta=0.06)

    def test_a_file_that_fits_is_left_as_it_is(self):
        self.frameseam("composite in.mp4 -o free.mp4")
        self.assertEqual(self.frameseam(f"composite in.mp4 -o o.mp4 --max-bytes {self.size('free.mp4')}"), "")
        self.assertEqual(self.size("o.mp4"), self.size("free.mp4"))

    def test_sound_alone_gives_way_if_the_picture_is_small(self):
        self.assertRegex(self.frameseam("composite in.mp4 -o o.mp4 --width 16 --height 16 --fit fill --max-bytes 30000"), r"it has sound at \d+ kbit/s;")
        self.assertIn(self.size("o.mp4"), range(20_000, 30_001))

    def test_a_budget_that_cannot_be_met_gives_the_smallest_size(self):
        said = self.fails("composite in.mp4 -o o.mp4 --max-bytes 2000", "cannot be made to fit in 2000 bytes")
        number, unit = re.search(r"reached is ([\d.]+) (bytes|kB)", said).groups()
        smallest = round(float(number) * (1000 if unit == "kB" else 1))
        self.frameseam(f"composite in.mp4 -o o.mp4 --max-bytes {smallest}")
        self.assertLessEqual(self.size("o.mp4"), smallest)
