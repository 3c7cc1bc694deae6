// Previews are made from a small copy of a large file, so that they keep up with the pointer. The
// download and the command are for the file itself.

/** @typedef {{width: number, height: number}} Size */
/** @typedef {Size & {format: string, frames: number, has_alpha: boolean}} Info */
/** @typedef {Record<string, string | number>} Options */
/** @typedef {"protect" | "remove"} Mask */
/** @typedef {{file: File, info: Info, small: Blob, smallSize: Size}} Picture */

/** The longest side of a still's copy and of an animation's, and the most frames in that. */
const SMALL = { still: 720, animation: 400, frames: 60 };
/** How far past the original's size an edge can be dragged. */
const REACH = 1.25;
/** @type {Mask[]} */
const MASKS = ["protect", "remove"];
const PAINTS = { protect: "#22c55e", remove: "#ef4444" };
/** @type {Record<string, {job: string, options: Options, about: string}>} */
const METHODS = {
  smart: { job: "seamcarve", options: { method: "smart" }, about: "Crops, and stretches the background, so that subjects keep their shape." },
  exact: { job: "seamcarve", options: { method: "exact" }, about: "Takes out, or doubles, the cheapest seams that there are." },
  ncsc: { job: "seamcarve", options: { method: "ncsc" }, about: "Non-cumulative seams: quicker on a GPU, but small objects suffer sooner." },
  crop: { job: "composite", options: { fit: "cover", gravity: "smart" }, about: "Scales evenly and crops round the subject. Paint has no effect." },
  scale: { job: "composite", options: { fit: "fill" }, about: "Stretches everything alike. Paint has no effect." },
};

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** @type {(id: string) => HTMLElement} */
const element = (id) => find(`#${id}`, HTMLElement);
/** @type {(id: string) => HTMLInputElement} */
const input = (id) => find(`#${id}`, HTMLInputElement);
/** @type {(name: string) => string} */
const chosen = (name) => find(`[name=${name}]:checked`, HTMLInputElement).value;
/** @type {(mask: Mask) => HTMLCanvasElement} */
const canvasOf = (mask) => find(`#${mask}`, HTMLCanvasElement);
/** @type {(tag: string, textContent: string) => HTMLElement} */
const withText = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/** @type {Picture | null} */
let picture = null;
/** @type {File | null} The last that was given, which may still be opening. */
let latest = null;
/** @type {Size} */
let size = { width: 1, height: 1 };
/** @type {Mask[]} */
let painted = [];

// ---- The server

/**
 * @param {string} job
 * @param {Options} options
 * @param {Record<string, Blob>} parts
 * @param {AbortSignal | null} signal
 * @returns {Promise<Response>}
 */
async function ask(job, options, parts, signal = null) {
  // The routes may be nested under any path, with or without a last slash.
  const url = new URL(location.origin + location.pathname.replace(/\/?$/, "/") + job);
  for (const [name, value] of Object.entries(options)) url.searchParams.set(name, String(value));
  const body = new FormData();
  for (const [name, part] of Object.entries(parts)) body.append(name, part, name);
  const token = input("token").value.trim();
  const headers = new Headers(token ? [["Authorization", `Bearer ${token}`]] : []);
  const response = await fetch(url, { method: "POST", body, headers, signal });
  element("login").hidden = response.status !== 401;
  if (response.ok) return response;
  // A proxy's error is no JSON.
  const refusal = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw new Error(refusal.error);
}

/**
 * Runs `work`, and shows any error after `subject`.
 * @param {() => Promise<void>} work
 * @param {string} subject
 * @returns {Promise<void>}
 */
async function attempt(work, subject = "") {
  try {
    await work();
    element("error").hidden = true;
  } catch (error) {
    if (!(error instanceof Error) || error.name === "AbortError") return;
    element("error").textContent = subject + error.message;
    element("error").hidden = false;
  }
}

/** @type {(id: string, file: Blob) => void} */
function show(id, file) {
  const image = find(`#${id}`, HTMLImageElement);
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(file);
}

/** @type {(response: Response) => void} */
function showWarnings(response) {
  /** @type {{message: string}[]} */
  const warnings = JSON.parse(response.headers.get("frameseam-warnings") ?? "[]");
  element("warnings").replaceChildren(...warnings.map(({ message }) => withText("li", message)));
}

/** @type {(info: Info) => string} */
const shownFormat = (info) => (info.frames > 1 ? "gif" : info.has_alpha ? "png" : "jpeg");

/** @type {(file: File) => Promise<void>} */
async function open(file) {
  latest = file;
  /** @type {Info} */
  const info = await (await ask("composite", { output: "info" }, { file })).json();
  const longest = info.frames > 1 ? SMALL.animation : SMALL.still;
  const step = Math.ceil(info.frames / SMALL.frames);
  const options = { width: longest, height: longest, no_enlarge: "true", step, color: "srgb", format: shownFormat(info) };
  const response = await ask("composite", options, { file });
  const copy = await response.blob();
  if (latest !== file) return;

  const sideOf = (/** @type {string} */ side) => Number(response.headers.get(`frameseam-${side}`));
  const smallSize = { width: sideOf("width"), height: sideOf("height") };
  const isSmall = smallSize.width === info.width && smallSize.height === info.height && step === 1;
  picture = { file, info, small: isSmall ? file : copy, smallSize };
  painted = [];
  for (const mask of MASKS) Object.assign(canvasOf(mask), smallSize);
  element("name").textContent = file.name;
  show("original", copy);
  show("result", copy);
  element("easel").style.setProperty("--ratio", String(info.width / info.height));
  element("empty").hidden = true;
  element("editor").hidden = false;
  resize(info);
}

// ---- The preview

/** @type {AbortController | null} */
let running = null;
let isStale = false;

/** @type {() => Mask[]} */
const masksInUse = () => (METHODS[chosen("method")].job === "seamcarve" ? painted : []);

/**
 * Runs the chosen method on `file`, which is the picture at the size `own`.
 * @param {Picture} of
 * @param {Blob} file
 * @param {Size} own
 * @param {string} format
 * @param {AbortSignal | null} signal
 * @returns {Promise<Response>}
 */
async function run(of, file, own, format, signal) {
  const { job, options } = METHODS[chosen("method")];
  const scaled = (/** @type {keyof Size} */ side) => Math.max(1, Math.round((size[side] * own[side]) / of.info[side]));
  const all = { width: scaled("width"), height: scaled("height"), ...options, format };
  /** @type {Record<string, Blob>} */
  const parts = { file };
  for (const mask of masksInUse()) parts[mask] = await maskFile(mask, own);
  return ask(job, all, parts, signal);
}

/**
 * Only one preview is asked for at a time. While the pointer moves, that one is let finish.
 * @param {boolean} isMoving
 * @returns {Promise<void>}
 */
async function preview(isMoving = false) {
  if (!picture) return;
  describe(picture);
  isStale = true;
  if (running) return isMoving ? undefined : running.abort();
  element("frame").ariaBusy = "true";
  while (isStale) {
    isStale = false;
    const { signal } = (running = new AbortController());
    const of = picture;
    await attempt(async () => {
      const start = performance.now();
      const response = await run(of, of.small, of.smallSize, shownFormat(of.info), signal);
      show("result", await response.blob());
      showWarnings(response);
      const took = `${Math.round(performance.now() - start)} ms on ${response.headers.get("frameseam-device")}`;
      element("status").textContent = of.small === of.file ? took : `${took}, for a small copy. The download is at full size.`;
    });
  }
  running = null;
  element("frame").ariaBusy = "false";
}

// ---- The size

/** @type {Size} What the stage spans, in the picture's pixels. */
let reach = size;

/** @type {(to: Size, isMoving?: boolean) => void} */
function resize({ width, height }, isMoving = false) {
  if (!picture) return;
  const { info } = picture;
  size = { width, height };
  if (!isMoving) reach = { width: Math.max(width, REACH * info.width), height: Math.max(height, REACH * info.height) };
  element("stage").style.setProperty("--ratio", String(reach.width / reach.height));
  for (const side of /** @type {const} */ (["width", "height"])) {
    element("frame").style[side] = `${(100 * size[side]) / reach[side]}%`;
    element("ghost").style[side] = `${(100 * info[side]) / reach[side]}%`;
    input(side).valueAsNumber = size[side];
  }
  preview(isMoving);
}

/**
 * Follows a pointer from its press on `target`. `begin` gives what to do at each move.
 * @param {HTMLElement} target
 * @param {(press: PointerEvent) => (move: PointerEvent) => void} begin
 * @param {() => void} end
 * @returns {void}
 */
function onDrag(target, begin, end) {
  target.onpointerdown = (press) => {
    if (press.button !== 0 || !press.isPrimary) return;
    target.setPointerCapture(press.pointerId);
    const move = begin(press);
    target.onpointermove = (event) => event.isPrimary && move(event);
    target.onlostpointercapture = () => {
      target.onpointermove = null;
      end();
    };
  };
}

for (const handle of document.querySelectorAll(".handle")) {
  if (!(handle instanceof HTMLElement)) continue;
  const sides = handle.dataset.sides ?? "";
  const begin = (/** @type {PointerEvent} */ press) => {
    const start = size;
    const stage = element("stage").getBoundingClientRect();
    const moved = (/** @type {keyof Size} */ side, /** @type {number} */ by) => {
      const length = start[side] + (sides.includes(side) ? (by * reach[side]) / stage[side] : 0);
      return Math.max(1, Math.round(Math.min(length, reach[side])));
    };
    return (/** @type {PointerEvent} */ move) =>
      resize({ width: moved("width", move.clientX - press.clientX), height: moved("height", move.clientY - press.clientY) }, true);
  };
  onDrag(handle, begin, () => resize(size));
}

input("width").onchange = input("height").onchange = () => {
  const isValid = input("width").reportValidity() && input("height").reportValidity();
  if (isValid) resize({ width: input("width").valueAsNumber, height: input("height").valueAsNumber });
};
element("reset").onclick = () => picture && resize(picture.info);
element("methods").onchange = () => preview();

// ---- The masks

/** @type {(canvas: HTMLCanvasElement) => CanvasRenderingContext2D} */
function penOf(canvas) {
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  if (!pen) throw new Error("the browser cannot draw a mask of this size");
  return pen;
}

/** @type {(mask: Mask, to: Size) => Promise<Blob>} White where it is painted, and black elsewhere. */
function maskFile(mask, { width, height }) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = penOf(canvas);
  pen.drawImage(canvasOf(mask), 0, 0, width, height);
  for (const [where, fillStyle] of [["source-in", "white"], ["destination-over", "black"]]) {
    Object.assign(pen, { globalCompositeOperation: where, fillStyle }).fillRect(0, 0, width, height);
  }
  return new Promise((resolve, reject) =>
    canvas.toBlob((file) => (file ? resolve(file) : reject(new Error("the browser cannot save a mask of this size")))),
  );
}

/** @type {(press: PointerEvent) => (move: PointerEvent) => void} */
function beginStroke(press) {
  const brush = chosen("brush");
  let last = press;
  const draw = (/** @type {PointerEvent} */ move) => {
    const easel = element("easel").getBoundingClientRect();
    for (const mask of MASKS) {
      const canvas = canvasOf(mask);
      const scale = canvas.width / easel.width;
      const pen = Object.assign(penOf(canvas), {
        // A place is in one mask at most, so each brush also erases the other.
        globalCompositeOperation: brush === mask ? "source-over" : "destination-out",
        strokeStyle: PAINTS[mask],
        lineCap: "round",
        lineWidth: (input("brush-size").valueAsNumber / 100) * Math.max(canvas.width, canvas.height),
      });
      pen.beginPath();
      // A line of no length would draw nothing.
      pen.moveTo((last.clientX - easel.left) * scale - 0.01, (last.clientY - easel.top) * scale);
      pen.lineTo((move.clientX - easel.left) * scale, (move.clientY - easel.top) * scale);
      pen.stroke();
    }
    last = move;
  };
  draw(press);
  return draw;
}

/** @type {() => void} */
function endStroke() {
  const isPainted = (/** @type {HTMLCanvasElement} */ canvas) =>
    penOf(canvas).getImageData(0, 0, canvas.width, canvas.height).data.some((level, at) => at % 4 === 3 && level >= 128);
  painted = MASKS.filter((mask) => isPainted(canvasOf(mask)));
  if (painted.length > masksInUse().length) find("[value=smart]", HTMLInputElement).checked = true;
  preview();
}

onDrag(element("easel"), beginStroke, endStroke);
element("clear").onclick = () => {
  for (const canvas of MASKS.map(canvasOf)) penOf(canvas).clearRect(0, 0, canvas.width, canvas.height);
  endStroke();
};

// ---- What is taken away

/** @type {(of: Picture) => {format: string, name: string}} */
function outputOf({ file, info }) {
  const isKept = ["gif", "png", "apng", "webp", "jpeg"].includes(info.format);
  const format = isKept ? info.format.replace("apng", "png") : shownFormat(info);
  // In an output's name, the program would take braces and percent signs for a pattern.
  const stem = file.name.replace(/\.[^.]*$/, "").replace(/^[-.]|[^\p{L}\p{N}\p{M} ._-]/gu, "_").slice(0, 60);
  return { format, name: `${stem}-${size.width}x${size.height}.${format.replace("jpeg", "jpg")}` };
}

/** @type {(word: string) => string} As a POSIX shell needs it. */
const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @type {(of: Picture) => void} */
function describe(of) {
  const { job, options, about } = METHODS[chosen("method")];
  const masks = masksInUse();
  const flags = [...Object.entries({ ...size, ...options }), ...masks.map((mask) => [mask, `${mask}.png`])];
  const words = ["frameseam", job, of.file.name.replace(/^-/, "./-"), "-o", outputOf(of).name];
  words.push(...flags.flatMap(([name, value]) => [`--${name}`, String(value)]));
  // Each is a box of its own, so that a line does not break inside a flag.
  const boxes = words.flatMap((word) => [" ", withText("span", quoted(word))]);
  element("command").replaceChildren(...boxes.slice(1));
  element("copy").textContent = "Copy the command";
  element("about").textContent = about;
  for (const mask of MASKS) element(`download-${mask}`).hidden = !masks.includes(mask);
}

/**
 * Has a button save the file that `make` gives, with its name.
 * @param {string} id
 * @param {(of: Picture) => Promise<[string, Blob]>} make
 * @returns {void}
 */
function onDownload(id, make) {
  const button = find(`#${id}`, HTMLButtonElement);
  const link = document.createElement("a");
  button.onclick = async () => {
    button.disabled = true;
    await attempt(async () => {
      if (!picture) return;
      const [name, file] = await make(picture);
      URL.revokeObjectURL(link.href);
      Object.assign(link, { href: URL.createObjectURL(file), download: name }).click();
    });
    button.disabled = false;
  };
}

onDownload("download", async (of) => {
  const { format, name } = outputOf(of);
  const response = await run(of, of.file, of.info, format, null);
  showWarnings(response);
  return [name, await response.blob()];
});
for (const mask of MASKS) onDownload(`download-${mask}`, async (of) => [`${mask}.png`, await maskFile(mask, of.info)]);

element("copy").onclick = () =>
  attempt(async () => {
    getSelection()?.selectAllChildren(element("command"));
    if (!isSecureContext) throw new Error("Over plain HTTP a page may not copy. The command is selected, for you to copy.");
    await navigator.clipboard.writeText(element("command").textContent ?? "");
    element("copy").textContent = "Copied";
  });

// ---- The ways in

/** @type {(file: File | undefined) => void} */
function take(file) {
  if (file) attempt(() => open(file), `${file.name}: `);
}

input("file").onchange = () => {
  take(input("file").files?.[0]);
  // So that the same file can be chosen again.
  input("file").value = "";
};
document.onpaste = (event) => take(event.clipboardData?.files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  take(event.dataTransfer?.files[0]);
};
element("login").onsubmit = (event) => {
  event.preventDefault();
  if (latest && latest !== picture?.file) take(latest);
  else preview();
};
