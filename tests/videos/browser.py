"""Plays a video in Chromium."""
import contextlib
import http.server
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading

# Plays the video to its end, and reports its size and a row of its last frame.
PAGE = b"""<video muted autoplay src="video"></video><script>
const video = document.querySelector("video");
const report = result => fetch("/", {method: "POST", body: JSON.stringify(result)});
video.onerror = () => report({error: video.error.message});
video.onended = () => {
  const size = [video.videoWidth, video.videoHeight];
  const canvas = new OffscreenCanvas(...size).getContext("2d");
  canvas.drawImage(video, 0, 0);
  report({size, duration: video.duration, row: [...canvas.getImageData(0, size[1] - 1, size[0], 1).data]});
};
</script>"""


def played_in_chromium(file):
    reports = queue.Queue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(file.read_bytes() if self.path == "/video" else PAGE)

        def do_POST(self):
            reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(b"")

        def answer(self, body):
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if body is PAGE else "application/octet-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self):
            # The browser is killed with connections open.
            with contextlib.suppress(ConnectionError):
                super().handle()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        command = ["chromium", *flags, f"--user-data-dir={profile}", f"http://127.0.0.1:{server.server_port}/"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as browser:
            try:
                return reports.get(timeout=120)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()
