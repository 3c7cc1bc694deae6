"""Tags, chapters and subtitles."""
from common import InFolder

PLACE = "+48.8577+002.2950/"
CHAPTERS = ";FFMETADATA1\ntitle=FileSecret\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=800\ntitle=ChapterSecret\n"
SUBTITLES = "1\n00:00:00,000 --> 00:00:00,300\nFirst words\n\n2\n00:00:00,500 --> 00:00:00,900\nLast words\n"


class Metadata(InFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "chapters").write_text(CHAPTERS)
        tags = f"-metadata location={PLACE} -metadata:s:v title=CameraSecret -metadata:s:a title=MicSecret -metadata:s:a language=fra"
        self.clip("in.mkv", f"-i chapters -map_metadata 2 -c:a aac {tags}")

    def test_none_passes_unless_it_is_asked_for(self):
        for name in ["o.mp4", "o.mov", "o.webm"]:
            for flags in ["", "--reverse", "--max-bytes 20000"]:
                self.frameseam(f"composite in.mkv -o {name} {flags}")
                self.assertNotRegex((self.folder / name).read_bytes(), rb"Secret|48\.8577|loci")
                self.assertEqual(self.probe(name, "-show_chapters")["chapters"], [])
            self.assertEqual(self.tracks(name)["audio"]["tags"]["language"], "fra")

    def test_all_passes_when_it_is(self):
        for name in ["o.mp4", "o.webm"]:
            self.assertEqual(self.frameseam(f"composite in.mkv -o {name} --keep-metadata"), "")
            for secret in [b"FileSecret", b"CameraSecret", b"MicSecret"]:
                self.assertIn(secret, (self.folder / name).read_bytes())
            report = self.probe(name, "-show_chapters -show_format")
            self.assertIn("+48.8577", str(report["format"]["tags"]))
            [chapter] = report["chapters"]
            self.assertEqual(chapter["tags"]["title"], "ChapterSecret")
            self.assertAlmostEqual(float(chapter["end_time"]), 0.8, delta=0.04)

    def test_a_phones_own_tags_are_among_them(self):
        self.clip("in.mov", f"-movflags use_metadata_tags -metadata com.apple.quicktime.location.ISO6709={PLACE}")
        for flags, is_there in [("", False), ("--keep-metadata", True)]:
            self.frameseam(f"composite in.mov -o o.mp4 {flags}")
            self.assertEqual(PLACE.encode() in (self.folder / "o.mp4").read_bytes(), is_there)

    def test_chapters_that_would_point_to_the_wrong_times_are_warned_of(self):
        self.assertIn("chapters are left out", self.frameseam("composite in.mkv -o o.mp4 --keep-metadata --speed 2"))
        self.assertEqual(self.probe("o.mp4", "-show_chapters")["chapters"], [])


class Subtitles(InFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "words.srt").write_text(SUBTITLES)

    def test_they_are_carried(self):
        for source, codec in [("in.mp4", "mov_text"), ("in.mkv", "ass"), ("in.webm", "webvtt")]:
            self.clip(source, f"-i words.srt -c:s {codec}")
            for name in ["o.mp4", "o.webm"]:
                with self.subTest(source=source, name=name):
                    self.assertEqual(self.frameseam(f"composite {source} -o {name}"), "")
                    self.assertRegex(self.ffmpeg(f"-i {name} -f srt -").decode(), r"(?s)First words.*00:00:00,(4[7-9]|5[0-2])\d -->.*Last words")

    def test_those_that_are_not_carried_are_warned_of(self):
        self.clip("in.mkv", "-i words.srt -c:s srt")
        self.assertIn("subtitles are left out, since the timing", self.frameseam("composite in.mkv -o o.mp4 --start 0.4"))
        self.assertNotIn("subtitle", self.tracks("o.mp4"))
        (self.folder / "pictures.mkv").write_bytes((self.folder / "in.mkv").read_bytes().replace(b"S_TEXT/UTF8", b"S_HDMV/PGS\0"))
        self.assertIn("since they are not text", self.frameseam("composite pictures.mkv -o o.mp4"))
