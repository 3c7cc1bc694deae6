"""Damaged videos, long ones, and those that are read twice."""
import json

from common import BINARY, InFolder


class Reading(InFolder):
    def test_a_second_pass_sees_the_same_frames(self):
        self.clip("in.webm")
        self.frameseam("composite in.webm -o all.png")
        self.frameseam("composite in.webm -o some.png --sample 5")
        some, every = ([frame.tobytes() for frame in self.frames(name)] for name in ["some.png", "all.png"])
        self.assertTrue(some == every[::5])

    def test_damage_is_reported(self):
        self.clip("in.mp4", "-movflags faststart")
        file = (self.folder / "in.mp4").read_bytes()
        (self.folder / "cut.mp4").write_bytes(file[: len(file) * 3 // 4])
        self.assertIn("found damage", self.frameseam("composite cut.mp4 -o o.gif"))
        self.fails("composite cut.mp4 -o p.gif --strict", "found damage")
        (self.folder / "cut.mp4").write_bytes(file[:100])
        self.fails("composite cut.mp4 -o p.gif", "cut.mp4")
        self.ffmpeg("-i in.mp4 -vn sound.mp4")
        self.fails("composite sound.mp4 -o p.gif", "no video track")

    def test_a_file_that_is_cut_off_does_not_claim_its_whole_length(self):
        for name, flags in [("in.mp4", "-movflags faststart"), ("in.webm", "")]:
            self.clip(name, flags)
            file = (self.folder / name).read_bytes()
            (self.folder / name).write_bytes(file[: len(file) * 2 // 3])
            self.assertIn("found damage", self.frameseam(f"composite {name} -o o.mp4"))
            self.assertLess(self.times("o.mp4")[-1], 0.8)

    def test_a_video_is_an_overlay_and_its_damage_is_reported(self):
        self.numbered("in.mp4", [0.04] * 25, "-movflags faststart")
        line = "composite stripes.gif -o o.mp4 --frame 0 --width 64 --height 32 --fit fill --overlay in.mp4"
        self.assertEqual(self.frameseam(line), "")
        self.assertEqual(self.numbers("o.mp4"), list(range(25)))
        (self.folder / "in.mp4").write_bytes((self.folder / "in.mp4").read_bytes()[:-100])
        self.assertRegex(self.frameseam(line), "--overlay in.mp4: warning: .*damage")
        self.fails(f"{line} --strict", "--overlay in.mp4: .*damage")

    def test_a_clock_that_starts_again_is_damage(self):
        self.numbered("once.webm", [0.04] * 50, "-live 1")
        file = (self.folder / "once.webm").read_bytes()
        cluster = bytes.fromhex("1f43b675")
        (self.folder / "twice.webm").write_bytes(file + file[file.index(cluster) :])
        self.assertIn("timestamps go back at frame 50", self.frameseam("composite twice.webm -o o.mp4"))

    def test_frames_that_ffmpeg_leaves_out_in_silence_are_damage(self):
        self.numbered("in.mp4", [0.04] * 50)
        self.stand_in("ffmpeg", 'REAL "$@" 2>/dev/null | head -c 40000')
        self.assertIn("are missing", self.frameseam("composite in.mp4 -o o.gif", env=self.with_folder_first()))

    def test_frames_far_apart_are_found(self):
        self.numbered("in.mp4", [0.04] * 200, "-g 20 -preset ultrafast", size=(2560, 1440))
        self.assertEqual(self.frameseam("composite in.mp4 -o o.mp4 --sample 2 --width 64"), "")
        self.assertEqual(self.numbers("o.mp4"), [0, 100])


class Limits(InFolder):
    def test_hours_of_video_are_admitted(self):
        """The files repeat a few frames, and `info` decodes none."""
        self.ffmpeg("-f lavfi -i color=s=3840x2160:r=60 -preset ultrafast -frames:v 2 two.mp4")
        self.ffmpeg("-stream_loop 2500 -i two.mp4 -c copy long.mp4")
        self.ffmpeg("-f lavfi -i color=s=16x16:r=60:d=10 -preset ultrafast ten.mp4")
        self.ffmpeg("-stream_loop 179 -i ten.mp4 -c copy longer.mp4")
        for name, frames in [("long.mp4", 5002), ("longer.mp4", 108_000)]:
            self.assertEqual(json.loads(self.succeeds(BINARY, "info", name, "--json").stdout)["frames"], frames)
        self.frameseam("composite long.mp4 -o o.jpg --frame 5000 --width 64")

    def test_what_is_over_a_limit_is_refused_before_a_frame_is_decoded(self):
        self.clip("in.mp4")
        self.numbered("live.webm", [0.04] * 25, "-live 1")
        self.stand_in("ffmpeg", 'case "$*" in *-codecs*) exec REAL "$@" ;; esac\nexit 1')
        for name in ["in.mp4", "live.webm"]:
            for job, flags in [
                ("composite", "--max-frames 24"),
                ("composite", "--max-total-pixels 50000"),
                ("composite", "--max-frame-pixels 1000"),
                ("composite", "--max-input-bytes 500"),
                ("composite", "--width 1000 --max-total-pixels 1000000"),
                ("seamcarve", "--width 50% --temporal per-frame --max-carve-work 500000"),
            ]:
                with self.subTest(name=name, flags=flags):
                    self.fails(f"{job} {name} -o o.mp4 {flags}", "the limit is", env=self.with_folder_first())

    def test_frames_after_the_last_that_is_kept_do_not_count(self):
        self.numbered("in.mp4", [0.04] * 100)
        for flags in ["--frames ..10", "--duration 0.4"]:
            self.frameseam(f"composite in.mp4 -o o.mp4 {flags} --max-frames 10")
            self.assertEqual(self.numbers("o.mp4"), list(range(10)))
