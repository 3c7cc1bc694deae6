//! Clips of a red disc before a landscape, whose paths are known.

use super::*;

pub const WIDTH: u32 = 320;
pub const HEIGHT: u32 = 180;
pub const RADIUS: f64 = 18.0;
pub const RATE: u32 = 25;

/// What one frame shows.
#[derive(Clone, Copy)]
pub struct Scene {
    /// The middle of the disc, from the frame's left.
    pub subject: f64,
    /// How far the camera has panned.
    pub pan: f64,
    /// Chooses the landscape.
    pub place: u64,
}

impl Scene {
    pub fn at(subject: f64) -> Self {
        Self { subject, pan: 0.0, place: 0 }
    }

    /// Greens and blues, which change smoothly over 12 pixels.
    fn landscape(self, x: u32, y: u32) -> Pixel {
        let [u, v] = [(f64::from(x) + self.pan) / 12.0, f64::from(y) / 12.0];
        let level = |channel: u64| {
            let knot = |across: u64, down: u64| {
                let at = (u as u64 + across) << 24 | (v as u64 + down) << 16;
                Rng::with_seed(at | self.place << 8 | channel).f64()
            };
            let row = |down| knot(0, down) * (1.0 - u.fract()) + knot(1, down) * u.fract();
            (60.0 + 160.0 * (row(0) * (1.0 - v.fract()) + row(1) * v.fract())) as u8
        };
        [40, level(1), level(2), 255]
    }
}

pub fn is_subject([red, ..]: Pixel) -> bool {
    red > 135
}

/// `scene` is given the time in seconds. Each level is off by up to `grain`.
pub fn film(seconds: u32, grain: i8, scene: impl Fn(f64) -> Scene) -> Vec<Frame> {
    let mut rng = Rng::with_seed(1);
    let frame = |number: u32| {
        let scene = scene(f64::from(number) / f64::from(RATE));
        let image = Image::new(WIDTH, HEIGHT, |x, y| {
            let is_inside = (f64::from(x) - scene.subject).hypot(f64::from(y) - 100.0) < RADIUS;
            let [red, green, blue, _] =
                if is_inside { [230, 40, 30, 255] } else { scene.landscape(x, y) };
            let [red, green, blue] =
                [red, green, blue].map(|level| level.saturating_add_signed(rng.i8(-grain..=grain)));
            [red, green, blue, 255]
        });
        Frame::new(WIDTH, HEIGHT, Duration::from_secs(1) / RATE, image.pixels.concat())
    };
    (0..seconds * RATE).map(frame).collect()
}

/// The disc goes from the left edge to the right in `seconds`.
pub fn crossing(seconds: u32) -> impl Fn(f64) -> Scene + Copy {
    move |time| Scene::at(RADIUS + (f64::from(WIDTH) - 2.0 * RADIUS) * time / f64::from(seconds))
}
