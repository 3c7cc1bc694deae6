"""The names of inputs and outputs, and what ffmpeg is allowed to open."""
import os
import re
import shutil

from common import BINARY, InFolder


class Names(InFolder):
    def test_a_name_is_only_ever_a_file(self):
        self.clip("in.mp4")
        for name in ["-y.mp4", "concat:in.mp4|in.mp4", "pipe:0", "%d $(a) 'b.mp4", os.fsdecode(b"\xff.mp4")]:
            with self.subTest(name):
                shutil.copy(self.folder / "in.mp4", self.folder / name)
                output = "-pipe:1 $(b).mp4"
                self.succeeds(BINARY, "composite", f"--output={output}", "--", name)
                self.assertEqual(self.tracks(output)["video"]["nb_read_frames"], "25")

    def test_a_playlist_is_no_video(self):
        self.clip("in.mp4")
        for start in [b"", b"\0\0\0\x10ftypisom\0\0\0\0", b"\x1a\x45\xdf\xa3"]:
            (self.folder / "list.mp4").write_bytes(start + b"ffconcat version 1.0\nfile in.mp4\n")
            self.fails("composite list.mp4 -o o.gif", "list.mp4")

    def test_ffmpeg_may_open_only_files_and_pipes(self):
        self.clip("in.mp4")
        for program in ["ffmpeg", "ffprobe"]:
            self.stand_in(program, 'echo "$@" >> calls\nexec REAL "$@"')
        self.frameseam("composite in.mp4 -o o.mp4 --reverse --max-bytes 20000", env=self.with_folder_first())
        calls = (self.folder / "calls").read_text()
        guarded = re.findall(r"-protocol_whitelist (file|pipe) -f \w+ -i \1:", calls)
        self.assertEqual((len(guarded), set(guarded)), (calls.count(" -i "), {"file", "pipe"}))

    def test_videos_that_go_into_a_folder_stay_videos(self):
        self.clip("a.mp4")
        for name, copy in [("b.mkv", "-c copy"), ("c.m4v", "-c copy"), ("d.3gp", "-c copy"), ("e.webm", ""), ("F.MOV", "-c copy")]:
            self.ffmpeg(f"-i a.mp4 {copy} {name}")
        shutil.copy(self.folder / "a.mp4", self.folder / "upload")
        self.assertEqual(self.frameseam("composite a.mp4 b.mkv c.m4v d.3gp e.webm F.MOV upload -o out/ --width 80"), "")
        made = sorted(os.listdir(self.folder / "out"))
        self.assertEqual(made, ["F.MOV", "a.mp4", "b.mp4", "c.m4v", "d.mp4", "e.webm", "upload.mp4"])
        for name in made:
            self.assertEqual(set(self.tracks(f"out/{name}")), {"video", "audio"})
        self.frameseam("seamcarve b.mkv -o carved/ --width 150 --audio none")
        self.assertEqual(set(self.tracks("carved/b.mp4")), {"video"})

    def test_a_sibling_of_another_kind_is_spared(self):
        self.clip("a.mp4")
        self.ffmpeg("-i a.mp4 -c copy a.mkv")
        self.fails("seamcarve a.mkv -o ./ --width 150", "would replace")
