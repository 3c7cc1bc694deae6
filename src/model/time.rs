//! How long frames are shown.

use std::time::Duration;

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
