//! Inputs made from a seed, and helpers that every test file shares. `use common::*` brings those, and
//! the library's own names.

pub mod av1;
pub mod clip;
pub mod font;
pub mod gif;
pub mod heif;
pub mod jpeg;
pub mod metadata;
pub mod model;
pub mod pngs;
pub mod seams;
pub mod tiff;
pub mod video;
pub mod vp8;
pub mod webp;

pub use std::time::Duration;

pub use fastrand::Rng;
pub use frameseam::*;
pub use gif::{Clears, Gif, Patch, loop_block};
pub use metadata::*;
pub use tiff::Page;
pub use video::Video;

pub const ROCKET: &[u8] = include_bytes!("../../samples/rocket.jpg");
pub const ASTRONAUT: &[u8] = include_bytes!("../../samples/astronaut.jpg");
pub const ORBIT: &[u8] = include_bytes!("../../samples/orbit.gif");

pub type Result<T, E = Error> = std::result::Result<T, E>;
pub type Pixel = [u8; 4];
pub const CLEAR: Pixel = [0; 4];
pub const BLACK: Pixel = [0, 0, 0, 255];
pub const WHITE: Pixel = [255; 4];
pub const RED: Pixel = [255, 0, 0, 255];
pub const GREEN: Pixel = [0, 255, 0, 255];
pub const BLUE: Pixel = [0, 0, 255, 255];

/// The first `count` seeds, each with its generator.
pub fn seeded(count: u64) -> impl Iterator<Item = (u64, Rng)> {
    (0..count).map(|seed| (seed, Rng::with_seed(seed)))
}

pub fn cpu() -> Engine {
    Engine::builder().backend(Backend::Cpu).build().unwrap()
}

/// An engine with the default limits, but for what `change` does to them.
pub fn limited(change: impl FnOnce(&mut Limits)) -> Engine {
    let mut limits = Limits::default();
    change(&mut limits);
    Engine::builder().backend(Backend::Cpu).limits(limits).build().unwrap()
}

/// One or more frames.
#[derive(Clone, PartialEq)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<Pixel>,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{} {:?}", self.width, self.height, &self.pixels[..self.pixels.len().min(32)])
    }
}

impl Image {
    pub fn new(width: u32, height: u32, mut at: impl FnMut(u32, u32) -> Pixel) -> Self {
        Self::film(width, height, 1, |x, y, _| at(x, y))
    }

    pub fn film(
        width: u32,
        height: u32,
        frames: u32,
        mut at: impl FnMut(u32, u32, u32) -> Pixel,
    ) -> Self {
        let pixel = |i| at(i % width, i / width % height, i / width / height);
        Self { width, height, pixels: (0..width * height * frames).map(pixel).collect() }
    }

    /// Noise, ties, smooth shading or partial alpha, by chance.
    pub fn random(rng: &mut Rng, width: u32, height: u32, frames: u32) -> Self {
        let kind = rng.u8(..5);
        Self::film(width, height, frames, |x, y, frame| match kind {
            0 => rng.u32(..).to_le_bytes(),
            1 => [rng.u8(..), rng.u8(..), rng.u8(..), 255],
            2 => [rng.u8(..12) / 11, 7, 7, 255],
            3 => [(x / 2 + frame) as u8, (y + x / 3) as u8, rng.u8(..3), 255],
            _ => [CLEAR, RED, [9, 200, 9, 100]][((x / 5 + y / 7 + frame) % 3) as usize],
        })
    }

    /// A square that comes, jumps about and goes, on a noisy ground with a hole in it.
    pub fn sprites(rng: &mut Rng, width: u32, height: u32, frames: u32) -> Self {
        let ground = Self::new(width, height, |x, y| {
            if x < width / 4 && y < height / 4 { CLEAR } else { [0, rng.u8(..16) * 16, 50, 255] }
        });
        let place =
            |frame| (frame > 0 && rng.u8(..4) > 0).then(|| (rng.u32(..width), rng.u32(..height)));
        let places = Vec::from_iter((0..frames).map(place));
        Self::film(width, height, frames, |x, y, frame| match places[frame as usize] {
            Some((u, v)) if x.abs_diff(u) < 15 && y.abs_diff(v) < 15 => RED,
            _ => ground.at(x, y),
        })
    }

    pub fn of(frames: &[Frame]) -> Self {
        let pixels = frames.iter().flat_map(|frame| frame.pixels.as_chunks().0).copied().collect();
        Self { width: frames[0].width, height: frames[0].height, pixels }
    }

    pub fn decode(file: &[u8]) -> Self {
        Self::of(&cpu().composite(file, &Composite::new()).strict(true).frames().unwrap().value)
    }

    pub fn input(&self) -> Input<'_> {
        Input::rgba(self.width, self.height, self.pixels.as_flattened())
    }

    pub fn size(&self) -> (u32, u32) {
        (self.width, self.height)
    }

    pub fn at(&self, x: u32, y: u32) -> Pixel {
        self.pixels[(y * self.width + x) as usize]
    }

    pub fn frames(&self) -> Vec<Self> {
        let frame = |pixels: &[Pixel]| Self { pixels: pixels.to_vec(), ..*self };
        self.pixels.chunks((self.width * self.height) as usize).map(frame).collect()
    }

    pub fn count(&self, pixel: Pixel) -> usize {
        self.pixels.iter().filter(|&&p| p == pixel).count()
    }

    pub fn transposed(&self) -> Self {
        Self::new(self.height, self.width, |x, y| self.at(y, x))
    }

    /// As it is shown if it is stored with this EXIF orientation.
    pub fn oriented(&self, orientation: u8) -> Self {
        let turned = if orientation >= 5 { self.transposed() } else { self.clone() };
        let (width, height) = turned.size();
        Self::new(width, height, |x, y| {
            let x = if matches!(orientation, 2 | 3 | 6 | 7) { width - 1 - x } else { x };
            turned.at(x, if matches!(orientation, 3 | 4 | 7 | 8) { height - 1 - y } else { y })
        })
    }

    /// A copy with `other`'s pixels from `left`, `top` on.
    pub fn with(&self, other: &Self, left: u32, top: u32) -> Self {
        Self::new(self.width, self.height, |x, y| {
            let (u, v) = (x.wrapping_sub(left), y.wrapping_sub(top));
            if u < other.width && v < other.height { other.at(u, v) } else { self.at(x, y) }
        })
    }

    /// The left, top, right and bottom of the pixels that are `wanted`. The last two are exclusive.
    pub fn bounds(&self, wanted: impl Fn(Pixel) -> bool) -> [u32; 4] {
        let found = (0..).zip(&self.pixels).filter(|(_, pixel)| wanted(**pixel));
        found.fold([u32::MAX, u32::MAX, 0, 0], |[left, top, right, bottom], (at, _): (u32, _)| {
            let (x, y) = (at % self.width, at / self.width);
            [left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1)]
        })
    }

    pub fn resize(&self, engine: &Engine, options: &Composite) -> Self {
        Self::of(&engine.composite(self.input(), options).frames().unwrap().value)
    }

    pub fn carve(&self, engine: &Engine, options: &Seamcarve) -> Self {
        Self::of(&engine.seamcarve(self.input(), options).frames().unwrap().value)
    }

    pub fn encode(&self, encoding: impl Into<Encoding>) -> Vec<u8> {
        cpu().composite(self.input(), &Composite::new()).encode(encoding).unwrap().value
    }

    /// The largest difference in any channel.
    pub fn distance(&self, other: &Self) -> u8 {
        assert_eq!((self.size(), self.pixels.len()), (other.size(), other.pixels.len()));
        let pairs = self.pixels.as_flattened().iter().zip(other.pixels.as_flattened());
        pairs.map(|(a, b)| a.abs_diff(*b)).max().unwrap()
    }
}

#[track_caller]
pub fn assert_near(got: Pixel, wanted: Pixel, slack: u8) {
    assert!((0..4).all(|c| got[c].abs_diff(wanted[c]) <= slack), "{got:?}, should be {wanted:?}");
}

pub fn convert(file: &[u8], encoding: impl Into<Encoding>) -> Vec<u8> {
    let outcome = cpu().job(file).encode(encoding).unwrap();
    assert_eq!(outcome.warnings, []);
    outcome.value
}

/// What a viewer sees.
pub fn in_srgb(file: &[u8]) -> Image {
    let outcome = cpu().job(file).color(ColorMode::Srgb).frames().unwrap();
    assert_eq!(outcome.warnings, []);
    Image::of(&outcome.value)
}

#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, cause: &str) {
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
}

/// For a file that has been mutated.
#[track_caller]
pub fn assert_blames_the_input(error: &Error, seed: u64) {
    assert!(matches!(error.kind(), ErrorKind::BadInput | ErrorKind::Limit), "seed {seed}: {error}");
}

/// The one warning of a job.
#[track_caller]
pub fn warning<T>(outcome: &Outcome<T>) -> String {
    assert_eq!(outcome.warnings.len(), 1, "{:?}", outcome.warnings);
    outcome.warnings[0].to_string()
}

/// The file gives frames and a warning that holds `cause`, or in a strict job an error.
#[track_caller]
pub fn salvage(file: &[u8], cause: &str) -> Image {
    let outcome = cpu().job(file).frames().unwrap();
    let first = outcome.warnings.first().expect("a warning");
    assert!(first.kind() == WarningKind::Damaged, "{first}");
    assert!(first.to_string().contains(cause), "{first}");
    let error = cpu().job(file).strict(true).frames().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadInput);
    Image::of(&outcome.value)
}

/// An animation of 2x2 with `delays` in milliseconds. `at` gives each one's colour.
pub fn timed(delays: &[u64], at: impl Fn(u8) -> Pixel) -> Vec<u8> {
    let frame =
        |(number, &delay)| Frame::new(2, 2, Duration::from_millis(delay), at(number).repeat(4));
    let frames: Vec<Frame> = (0..=255).zip(delays).map(frame).collect();
    cpu().job(Input::frames(&frames)).encode(Format::Png).unwrap().value
}

/// How many milliseconds each frame of a file lasts.
pub fn delays_of(file: &[u8]) -> Vec<u64> {
    cpu().info(file).unwrap().delays.iter().map(|delay| delay.as_millis() as u64).collect()
}

/// Each value with its number of bits, lowest first.
pub fn pack_bits(fields: &[(u32, u32)]) -> Vec<u8> {
    let bits = |&(value, count): &(u32, u32)| (0..count).map(move |at| (value >> at & 1) as u8);
    let bits = Vec::from_iter(fields.iter().flat_map(bits));
    bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)).collect()
}

/// Grey and colour, with and without alpha, at 8 bits and then at 16.
pub fn in_each_layout(n: &image::DynamicImage) -> Vec<image::DynamicImage> {
    let at_8 =
        [n.to_luma8().into(), n.to_luma_alpha8().into(), n.to_rgb8().into(), n.to_rgba8().into()];
    let at_16 = [
        n.to_luma16().into(),
        n.to_luma_alpha16().into(),
        n.to_rgb16().into(),
        n.to_rgba16().into(),
    ];
    [at_8, at_16].concat()
}

pub fn find(file: &[u8], part: &[u8]) -> Option<usize> {
    memchr::memmem::find(file, part)
}

/// Overwrites, cuts or repeats a few bytes.
pub fn mutate(rng: &mut Rng, file: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    for _ in 0..rng.usize(1..5) {
        let at = if rng.bool() { rng.usize(..file.len()) } else { rng.usize(..file.len().min(80)) };
        match rng.u8(..8) {
            0 => file.truncate(at + 1),
            1 => file.insert(at, rng.u8(..)),
            2 => file[at] = [0, 255][rng.usize(..2)],
            3 | 4 => file[at] = rng.u8(..),
            _ => file[at] ^= 1 << rng.u8(..8),
        }
    }
    file
}

/// Damages a codec's data as storage and transfers do: a wrong bit, a missing end, or an end that is
/// all one byte. Headers and last bytes get more than their share.
pub fn damage_data(rng: &mut Rng, data: &mut Vec<u8>) {
    let length = data.len();
    let near = rng.usize(..length.min(40));
    let anywhere = rng.usize(..length);
    let at = rng.choice([near, length - 1 - near, anywhere, anywhere]).unwrap();
    match rng.u8(..10) {
        0 => data.truncate(at),
        1 => data[at..].fill(rng.choice([0, 0x55, 0xff]).unwrap()),
        2 => data.insert(at, rng.u8(..)),
        3 => data.extend((0..=near).map(|_| rng.u8(..))),
        _ => data[at] ^= 1 << rng.u8(..8),
    }
}

/// Limits that keep a mutated header from making a test slow.
pub fn tight_limits() -> Limits {
    let mut limits = Limits::default();
    (limits.frame_pixels, limits.total_pixels) = (100_000, 2_000_000);
    limits
}

pub fn png_of(image: &image::DynamicImage) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// Makes 48x32 of any picture of at least 53x26.
pub fn crop_carve_enlarge_scale(temporal: Temporal) -> Vec<Operation> {
    let carve = |percent| Seamcarve::new().width(Length::Percent(percent));
    vec![
        Composite::new().crop(Area::new(5, 2, 48, 24)).into(),
        carve(50.0).temporal(temporal).into(),
        carve(150.0).temporal(temporal).into(),
        Composite::new().width(48).filter(Filter::Lanczos).into(),
    ]
}

/// Runs the calling test in a process of its own, with these variables set.
pub fn alone(variables: &[(&str, &str)], test: impl FnOnce()) {
    const INSIDE: &str = "FRAMESEAM_TEST_ALONE";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args([&name, "--exact", "--include-ignored"])
        .env(INSIDE, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

/// Some effects, margins and a size, by chance.
pub fn any_finish(rng: &mut Rng) -> Composite {
    let all = [
        ("blur", [0.8 + 4.0 * rng.f64(), 300.0 * rng.f64()][rng.usize(..2)].into()),
        ("sharpen", (0.5 + 9.5 * rng.f64().powi(3)).into()),
        ("pixelate", rng.u32(..20).into()),
        ("brightness", (2.0 * rng.f64()).into()),
        ("contrast", (2.0 * rng.f64()).into()),
        ("saturation", (3.0 * rng.f64()).into()),
        ("hue", rng.i32(-200..200).into()),
        ("grayscale", true.into()),
        ("invert", true.into()),
    ];
    let some = serde_json::Map::from_iter(
        all.into_iter().filter(|_| rng.u8(..3) == 0).map(|(name, value)| (name.into(), value)),
    );
    let mut options = Composite::new().effects(serde_json::from_value(some.into()).unwrap());
    options = options.pad(rng.u32(1..9), rng.u32(..40), rng.u32(..2), rng.u32(..9));
    if rng.bool() {
        options = options.radius(Length::Percent(60.0 * rng.f64()));
    }
    if rng.bool() {
        let fit = [Fit::Cover, Fit::Contain][rng.usize(..2)];
        options = options.width(rng.u32(1..99)).height(rng.u32(1..99)).fit(fit);
        options = options.focal_point(rng.f64(), rng.f64()).linear_light(rng.bool());
    }
    match rng.u8(..4) {
        0 => options.blurred_background(),
        1 => options.background(Color::rgba(rng.u8(..), 99, 9, rng.u8(200..))),
        _ => options,
    }
}
