"""Frames keep their own times, in and out, and are cut by time."""
import json
import random

from browser import played_in_chromium
from common import BINARY, InFolder, numbered_frame, starts
from PIL import Image, ImageSequence

# A screen recording: bursts of motion, pauses, and a last frame that stays.
BURSTS = [*[0.02] * 15, 2.5, *[0.03] * 15, 1.2, 0.04, 0.05, 3.0]


class Timing(InFolder):
    def played(self, name):
        """The delays of an animation, in seconds."""
        with Image.open(self.folder / name) as image:
            return [frame.copy().info["duration"] / 1000 for frame in ImageSequence.Iterator(image)]

    def test_a_screen_recording_keeps_every_picture_and_its_time(self):
        for source in ["in.mp4", "in.webm"]:
            self.numbered(source, BURSTS)
            for name in ["o.mp4", "o.webm"]:
                with self.subTest(source=source, name=name):
                    self.assertEqual(self.frameseam(f"composite {source} -o {name}"), "")
                    self.assertEqual(self.numbers(name), list(range(len(BURSTS))))
                    self.assert_times(name, starts(BURSTS))
            self.assertEqual(self.frameseam(f"composite {source} -o o.gif"), "")
            self.assertEqual(self.played("o.gif"), BURSTS)

    def test_a_browsers_recording_has_no_rate_and_no_length(self):
        delays = random.Random(1).choices([0.008, 0.031, 0.033, 0.035, 0.06], k=60)
        self.numbered("in.webm", delays, "-c:v libvpx -live 1")
        self.assertEqual(self.frameseam("composite in.webm -o o.mp4"), "")
        self.assertEqual(self.numbers("o.mp4"), list(range(60)))
        self.assert_times("o.mp4", starts(delays), end_slack=0.04)
        self.assertLessEqual(self.tracks("o.mp4")["video"]["level"], 30)

    def test_a_gif_becomes_as_many_frames_as_it_has(self):
        delays = [0.07, 0.03, 0.5, 0.02, 0.11, 0.9]
        frames = [numbered_frame(number).resize((64, 32), Image.NEAREST) for number in range(len(delays))]
        frames[0].save(self.folder / "in.gif", append_images=frames[1:], duration=[round(1000 * delay) for delay in delays])
        for name in ["o.mp4", "o.webm"]:
            self.frameseam(f"composite in.gif -o {name}")
            self.assert_times(name, starts(delays))
            self.assertAlmostEqual(played_in_chromium(self.folder / name)["duration"], sum(delays), places=2)

    def test_a_steady_rate_stays_exact_though_its_times_were_rounded(self):
        self.ffmpeg("-f lavfi -i testsrc2=64x32:30000/1001:2 in.mkv")
        self.frameseam("composite in.mkv -o o.mp4")
        track = self.tracks("o.mp4")["video"]
        self.assertEqual([track[key] for key in ["r_frame_rate", "avg_frame_rate", "nb_read_frames"]], ["30000/1001", "30000/1001", "60"])
        self.assertEqual(self.frameseam("composite in.mkv -o o.y4m"), "")
        y4m = (self.folder / "o.y4m").read_bytes()
        self.assertEqual((b" F30000:1001 " in y4m[:60], y4m.count(b"FRAME\n")), (True, 60))

    def test_y4m_repeats_the_frames_that_last(self):
        self.numbered("in.mp4", [0.04, 0.04, 0.2, 0.04, 0.08])
        self.assertEqual(self.frameseam("composite in.mp4 -o o.y4m"), "")
        self.assertEqual(self.numbers("o.y4m"), [0, 1, 2, 2, 2, 2, 2, 3, 4, 4])

    def test_a_step_keeps_the_length(self):
        self.numbered("in.mp4", [1 / 60] * 120)
        self.frameseam("composite in.mp4 -o in.y4m")
        for source in ["in.mp4", "in.y4m"]:
            for name in ["o.mp4", "o.webm"]:
                self.frameseam(f"composite {source} -o {name} --step 50")
                self.assert_times(name, [0, 5 / 6, 10 / 6, 2])

    def test_a_rate_is_kept_when_it_is_asked_for(self):
        self.numbered("in.mp4", [0.1, 0.3, 0.02, 0.18])
        self.frameseam("composite in.mp4 -o o.mp4 --fps 10")
        self.assertEqual(self.numbers("o.mp4"), [0, 1, 1, 1, 3, 3])
        self.assert_times("o.mp4", starts([0.1] * 6))

    def test_frames_that_come_too_quickly_are_dropped_with_a_warning(self):
        self.numbered("in.mp4", [0.01] * 100)
        self.assertIn("1000 frames a second", self.frameseam("composite in.mp4 -o o.webm --speed 25"))
        self.assert_times("o.webm", starts([0.001] * 40))

    def test_a_cut_starts_and_ends_where_it_is_asked_to(self):
        for name, flags in [("in.mp4", "-g 12 -x264-params open-gop=1:scenecut=0"), ("in.mkv", "-g 12"), ("in.webm", "-g 12"), ("live.webm", "-g 12 -live 1")]:
            self.numbered(name, [0.04] * 200, flags)
            for cut, numbers, delays in [
                ("--start 5 --duration 0.2", range(125, 130), [0.04] * 5),
                ("--start 7.83", range(195, 200), [0.01, *[0.04] * 4]),
                ("--frames 97..100", range(97, 100), [0.04] * 3),
                ("--start 2 --frame 1", [51], [0.04]),
            ]:
                with self.subTest(name=name, cut=cut):
                    self.assertEqual(self.frameseam(f"composite {name} -o o.webm {cut} --strict"), "")
                    self.assertEqual(self.numbers("o.webm"), list(numbers))
                    self.assert_times("o.webm", starts(delays))
        self.fails("composite in.mp4 -o p.mp4 --start 9", "no frame at 9 seconds: the input lasts 8.000")

    def test_frames_that_an_edit_list_hides_stay_hidden(self):
        self.numbered("whole.mp4", [0.04] * 50, "-g 50 -sc_threshold 0")
        self.ffmpeg("-ss 1 -i whole.mp4 -c copy in.mp4")
        self.assertEqual(self.frameseam("composite in.mp4 -o o.mp4"), "")
        self.assertEqual(self.numbers("o.mp4"), list(range(25, 50)))
        self.assert_times("o.mp4", starts([0.04] * 25))

    def test_a_recording_whose_clock_starts_late_has_its_own_length(self):
        for name, flags in [("in.mkv", ""), ("in.mp4", ""), ("parts.mp4", "-movflags frag_keyframe+empty_moov+frag_discont+delay_moov")]:
            with self.subTest(name):
                self.numbered(name, [0.04] * 60, flags, first=3600)
                self.assertEqual(json.loads(self.succeeds(BINARY, "info", name, "--json").stdout)["delays_ms"], [40] * 60)
                self.frameseam(f"composite {name} -o o.mp4 --start 2")
                self.assertEqual(self.numbers("o.mp4"), list(range(50, 60)))

    def test_an_overlay_goes_on_moving_while_the_picture_pauses(self):
        self.numbered("in.mp4", [0.04, 0.04, 1.0, 0.04])
        self.frameseam("composite in.mp4 -o o.mp4 --overlay stripes.gif --overlay-width 2")
        self.assertEqual(self.numbers("o.mp4"), [0, 1, 2, 2, 3])
        self.assert_times("o.mp4", [0, 0.04, 0.08, 0.2, 1.08, 1.12])
