//! How long frames are shown.

use std::ops::Range;
use std::time::Duration;

/// Browsers play a delay of this or less as [`Delay::DEFAULT`].
const TOO_QUICK: Duration = Duration::from_millis(10);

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

    /// For a place on a timeline, where frames that have no timing need some.
    pub fn nanos(self) -> u128 {
        if self.played.is_zero() { Self::DEFAULT } else { self }.played.as_nanos()
    }

    pub fn from_nanos(nanos: u128) -> Self {
        Self::new(Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX)))
    }

    /// When each frame ends, in nanoseconds.
    pub fn ends(delays: &[Self]) -> Vec<u128> {
        let ends = delays.iter().scan(0, |time: &mut u128, delay| {
            *time += delay.nanos();
            Some(*time)
        });
        ends.collect()
    }

    /// Of a frame that is shown in place of several.
    pub fn sum(delays: impl IntoIterator<Item = Self>) -> Self {
        let add = |sum: Self, delay: Self| Self::new(sum.played.saturating_add(delay.played));
        delays.into_iter().reduce(add).unwrap_or(Self::new(Duration::ZERO))
    }

    /// For a frame of an APNG or a WebP, as browsers play it.
    pub fn from_file(written: Duration) -> Self {
        if written <= TOO_QUICK { Self::DEFAULT } else { Self::new(written) }
    }

    /// For a frame that another decoder has read, and whose delay is still as its file gave it.
    pub fn from_decoder(written: Duration) -> Self {
        let hundredths = (written <= TOO_QUICK).then_some(written.as_millis() as u16 / 10);
        Self { hundredths, ..Self::from_file(written) }
    }
}

/// The delays that a format holds, and that browsers play as they are written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Pace {
    pub tick: Duration,
    pub max_ticks: u64,
}

impl Pace {
    pub fn min_ticks(self) -> u64 {
        (TOO_QUICK.as_nanos() / self.tick.as_nanos()) as u64 + 1
    }

    pub fn shortest(self) -> Duration {
        self.tick * self.min_ticks() as u32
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

    /// Like a GIF, several frames loop unless they are told otherwise.
    pub fn looping(delays: Vec<Delay>) -> Self {
        Self { plays: u32::from(delays.len() == 1), delays }
    }

    pub fn durations(&self) -> Vec<Duration> {
        self.delays.iter().map(|delay| delay.played).collect()
    }
}

/// A steady frame rate: `frames` in `seconds`, in lowest terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rate {
    pub frames: u64,
    pub seconds: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Rate {
    /// Neither may be 0.
    pub fn new(frames: u64, seconds: u64) -> Self {
        let common = gcd(frames, seconds);
        Self { frames: frames / common, seconds: seconds / common }
    }

    /// The fraction that `per_second` was worked out from, or one near it.
    pub fn of(per_second: f64) -> Self {
        const MAX_SECONDS: u64 = 100_000;
        let frames = |seconds: u64| per_second * seconds as f64;
        let whole = |seconds: u64| frames(seconds).round().max(1.0);
        let is_whole = |&seconds: &u64| (frames(seconds) - whole(seconds)).abs() < 1e-7;
        let seconds = (1..MAX_SECONDS).find(is_whole).unwrap_or(MAX_SECONDS);
        Self::new(whole(seconds) as u64, seconds)
    }

    /// The lowest rate at which every delay is a whole number of frames, up to 100 a second.
    pub fn fitting(delays: &[Delay]) -> Self {
        let micros = delays.iter().map(|delay| delay.played.as_micros().min(1_000_000_000) as u64);
        Self::new(1_000_000, micros.fold(0, gcd).max(10_000))
    }

    pub fn per_second(self) -> f64 {
        self.frames as f64 / self.seconds as f64
    }

    /// The rate at the median of `delays`, of which there is at least one.
    pub fn typical_of(delays: &[Delay]) -> Self {
        let mut nanos: Vec<u128> = delays.iter().map(|delay| delay.nanos()).collect();
        let (_, median, _) = nanos.select_nth_unstable((delays.len() - 1) / 2);
        let micros = (*median + 500) / 1000;
        Self::new(1_000_000, micros.clamp(1, u32::MAX.into()) as u64)
    }

    /// The rate of every `step`th frame.
    pub fn stepped(self, step: usize) -> Self {
        Self::new(self.frames, self.seconds.saturating_mul(step as u64))
    }

    /// When a frame begins, in nanoseconds.
    pub fn time_of(self, frame: usize) -> u128 {
        let seconds = frame as u128 * u128::from(self.seconds);
        seconds.saturating_mul(1_000_000_000) / u128::from(self.frames)
    }

    /// The frame that shows at a time in nanoseconds.
    pub fn frame_at(self, time: u128) -> usize {
        let frame = time.saturating_mul(self.frames.into()) / 1_000_000_000;
        usize::try_from(frame / u128::from(self.seconds)).unwrap_or(usize::MAX)
    }

    /// The time that these frames take. Rounding does not accumulate from range to range.
    pub fn delay_of(self, frames: Range<usize>) -> Delay {
        Delay::from_nanos(self.time_of(frames.end) - self.time_of(frames.start))
    }
}

/// Turns one delay after another into a format's ticks. Rounding does not accumulate.
#[derive(Clone)]
pub(crate) struct Clock {
    ticks_a_second: f64,
    elapsed: Duration,
    counted: u64,
}

impl Clock {
    pub fn new(ticks_a_second: f64) -> Self {
        Self { ticks_a_second, elapsed: Duration::ZERO, counted: 0 }
    }

    pub fn ticks(&mut self, delay: Delay) -> u64 {
        self.elapsed = self.elapsed.saturating_add(delay.played);
        // Halves all round up, whatever floats make of them, or a frame could lose a tick.
        let now = (self.elapsed.as_secs_f64() * self.ticks_a_second + 1e-7).round() as u64;
        now - std::mem::replace(&mut self.counted, now)
    }
}
