"""Video over HTTP."""
import json
import subprocess
import urllib.error
import urllib.request

from common import BINARY, PROGRAM_ENV, InFolder


class Service(InFolder):
    def setUp(self):
        super().setUp()
        self.clip("in.mp4", "-pix_fmt yuv420p -metadata location=+48.85+002.35/")
        flags = ["--bind=127.0.0.1:0", "--backend=cpu", "--log=off", "--allow-video", f"--root={self.folder}"]
        server = self.enterContext(subprocess.Popen([BINARY, "serve", *flags], stdout=subprocess.PIPE, text=True, env=PROGRAM_ENV))
        self.addCleanup(server.kill)
        self.address = server.stdout.readline().split()[-1]

    def ask(self, target, body=None, **headers):
        """Saves the answer's body as `out`."""
        request = urllib.request.Request(self.address + target, body, {name.replace("_", "-"): value for name, value in headers.items()})
        try:
            answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            (self.folder / "out").write_bytes(answer.read())
        return answer

    def read(self, name):
        return (self.folder / name).read_bytes()

    def test_an_answer_is_the_programs_file(self):
        for source, query, flags, kind in [
            ("stripes.gif", "format=mp4", "-o o.mp4", "video/mp4"),
            ("in.mp4", "width=80&blur=2&text=Hello", "-o o.mp4 --width 80 --blur 2 --text Hello", "video/mp4"),
            ("in.mp4", "format=gif&radius=20", "-o o.gif --radius 20", "image/gif"),
            ("in.mp4", "frame=7", "-o o.jpg --frame 7", "image/jpeg"),
        ]:
            with self.subTest(query):
                self.frameseam(f"composite {source} {flags} --backend cpu")
                self.assertEqual(self.ask(f"/composite?{query}", self.read(source)).headers["Content-Type"], kind)
                self.assertEqual(self.read("out"), self.read(flags.split()[1]))

    def test_sound_stays_unless_it_is_refused_and_a_location_does_not(self):
        for query, kinds in ("format=webm", {"video", "audio"}), ("audio=none&keep_metadata", {"video"}):
            self.ask(f"/composite/in.mp4?{query}")
            self.assertEqual(self.tracks("out").keys(), kinds)
            self.assertNotIn(b"48.85", self.read("out"))

    def test_a_stored_video_is_sent_in_ranges(self):
        target = "/composite/stripes.gif?format=mp4"
        self.assertEqual(self.ask(target).headers["Accept-Ranges"], "bytes")
        whole = self.read("out")
        for wanted, first, last in ("0-1", 0, 1), ("100-", 100, len(whole) - 1), ("-10", len(whole) - 10, len(whole) - 1):
            answer = self.ask(target, Range=f"bytes={wanted}")
            self.assertEqual((answer.status, answer.headers["Content-Range"]), (206, f"bytes {first}-{last}/{len(whole)}"))
            self.assertEqual(self.read("out"), whole[first : last + 1])
        for headers in {"Range": "bytes=0-1,5-6"}, {"Range": "bytes=999999-"}, {"Range": "bytes=0-1", "If_Range": '"x"'}:
            self.assertEqual((self.ask(target, **headers).status, self.read("out")), (200, whole))

    def test_a_video_may_be_an_overlay(self):
        parts = {"file": "stripes.gif", "overlay": "in.mp4"}.items()
        body = b"".join(f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode() + self.read(file) + b"\r\n" for name, file in parts)
        self.ask("/composite?format=apng", body + b"--b--\r\n", Content_Type="multipart/form-data; boundary=b")
        self.frameseam("composite stripes.gif -o o.apng --overlay in.mp4 --backend cpu")
        self.assertEqual(self.read("out"), self.read("o.apng"))

    def test_info_and_refusals(self):
        self.ask("/composite/in.mp4?output=info&placeholders")
        described = self.succeeds(BINARY, "info", "in.mp4", "--json", "--placeholders").stdout
        self.assertEqual(json.loads(self.read("out")), json.loads(described))
        for query, body, status in ("", self.read("in.mp4")[:200], 422), ("?sheet&format=mp4", self.read("in.mp4"), 400):
            self.assertEqual(self.ask(f"/composite{query}", body).status, status, self.read("out"))
            self.assertNotIn(b"/proc/", self.read("out"))
