//! Frames in host memory, and their timing.

use std::fmt;
use std::time::Duration;

use crate::params::Rect;

/// One whole frame: 8-bit RGBA with straight alpha, rows top to bottom, no padding.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Width in pixels.
    pub width: u32,
    /// Height in pixels.
    pub height: u32,
    /// How long a browser shows the frame.
    pub delay: Duration,
    /// `width * height * 4` bytes.
    pub pixels: Vec<u8>,
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({}x{}, {:?})", self.width, self.height, self.delay)
    }
}

/// The size and number of some frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub width: u32,
    pub height: u32,
    pub count: usize,
}

impl Shape {
    pub fn still(width: u32, height: u32) -> Self {
        Self { width, height, count: 1 }
    }

    pub fn times(self, count: usize) -> Self {
        Self { count, ..self }
    }

    pub fn sized(self, width: u32, height: u32) -> Self {
        Self { width, height, ..self }
    }

    pub fn transposed(self) -> Self {
        self.sized(self.height, self.width)
    }

    pub fn size(self) -> (u32, u32) {
        (self.width, self.height)
    }

    pub fn rect(self) -> Rect {
        Rect::at(0, 0, self.width, self.height)
    }

    /// Pixels in one frame.
    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// Bytes in all frames.
    pub fn bytes(self) -> usize {
        self.pixels() * self.count * 4
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A batch of frames that the host can read, wherever its backend put them.
pub(crate) trait Rows: Send + Sync {
    fn shape(&self) -> Shape;

    fn row(&self, frame: usize, y: usize) -> &[u32];

    /// Whole rows of a frame from `y` on, as many as lie back to back.
    fn run(&self, frame: usize, y: usize) -> &[u32] {
        self.row(frame, y)
    }

    fn picture(&self, frame: usize) -> Picture {
        let shape = self.shape();
        let mut pixels = Vec::with_capacity(shape.pixels());
        (0..shape.height as usize).for_each(|y| pixels.extend_from_slice(self.row(frame, y)));
        Picture::new(shape, pixels)
    }
}

impl dyn Rows + '_ {
    /// A frame's bytes, in as few pieces as possible.
    pub fn pieces(&self, frame: usize) -> impl Iterator<Item = &[u8]> {
        let (shape, mut y) = (self.shape(), 0);
        std::iter::from_fn(move || {
            let run = (y < shape.height as usize).then(|| self.run(frame, y))?;
            y += run.len() / shape.width as usize;
            Some(bytemuck::cast_slice(run))
        })
    }
}

/// One picture in plain host memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Picture<P = u32> {
    pub shape: Shape,
    pub pixels: Vec<P>,
}

/// A picture with 16 bits a channel.
pub(crate) type DeepPicture = Picture<[u16; 4]>;

impl<P: bytemuck::Pod> Picture<P> {
    pub fn new(shape: Shape, pixels: Vec<P>) -> Self {
        Self { shape: shape.times(1), pixels }
    }

    pub fn blank(shape: Shape) -> Self {
        Self::new(shape, bytemuck::zeroed_vec(shape.pixels()))
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.pixels)
    }

    pub fn line(&self, y: usize) -> &[P] {
        &self.pixels[y * self.shape.width as usize..][..self.shape.width as usize]
    }

    pub fn line_mut(&mut self, y: usize) -> &mut [P] {
        &mut self.pixels[y * self.shape.width as usize..][..self.shape.width as usize]
    }

    pub fn transposed(&self) -> Self {
        let (width, height) = (self.shape.width as usize, self.shape.height as usize);
        let column = |x: usize| (0..height).map(move |y| self.pixels[y * width + x]);
        Self::new(self.shape.transposed(), (0..width).flat_map(column).collect())
    }
}

impl Picture {
    /// Copies a frame in, with its top left corner at `left`, `top`.
    pub fn paste(&mut self, rows: &dyn Rows, frame: usize, left: usize, top: usize) {
        for y in 0..rows.shape().height as usize {
            let row = rows.row(frame, y);
            self.line_mut(top + y)[left..][..row.len()].copy_from_slice(row);
        }
    }
}

impl Rows for Picture {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn row(&self, _: usize, y: usize) -> &[u32] {
        self.line(y)
    }
}

/// How long a frame is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Delay {
    pub played: Duration,
    /// What the source GIF says. Browsers play 0 and 1 as 10, but a GIF output keeps them.
    pub hundredths: Option<u16>,
}

impl Delay {
    /// For frames that come with no timing.
    pub const DEFAULT: Self = Self::new(Duration::from_millis(100));

    pub const fn new(played: Duration) -> Self {
        Self { played, hundredths: None }
    }

    pub fn from_gif(hundredths: u16) -> Self {
        let played = if hundredths < 2 { 10 } else { u64::from(hundredths) };
        Self { played: Duration::from_millis(10 * played), hundredths: Some(hundredths) }
    }
}

/// The timing of a whole animation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Timeline {
    pub delays: Vec<Delay>,
    /// 0 is forever.
    pub plays: u32,
}

impl Timeline {
    pub fn still() -> Self {
        Self { delays: vec![Delay::DEFAULT], plays: 1 }
    }

    pub fn durations(&self) -> Vec<Duration> {
        self.delays.iter().map(|delay| delay.played).collect()
    }

    /// Each delay in ticks, at `rate` a second. Rounding does not accumulate.
    pub fn ticks(&self, rate: f64) -> Vec<u64> {
        let (mut clock, mut counted) = (Duration::ZERO, 0);
        let tick = |delay: &Delay| {
            clock = clock.saturating_add(delay.played);
            let now = (clock.as_secs_f64() * rate).round() as u64;
            now - std::mem::replace(&mut counted, now)
        };
        self.delays.iter().map(tick).collect()
    }
}
