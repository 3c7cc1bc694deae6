//! Y4M streams made from a seed.

use fastrand::Rng;

pub const KINDS: [&str; 11] = [
    "420jpeg", "420mpeg2", "420paldv", "422", "444", "mono", "444alpha", "420p10", "422p12",
    "444p16", "mono10",
];

#[derive(Clone)]
pub struct Video {
    pub width: usize,
    pub height: usize,
    pub kind: &'static str,
    /// The rest of the first line.
    pub tags: String,
    pub frames: Vec<Vec<u8>>,
}

impl Video {
    pub fn noise(
        rng: &mut Rng,
        width: usize,
        height: usize,
        kind: &'static str,
        frames: usize,
    ) -> Self {
        let mut video = Self { width, height, kind, tags: "F25:1".into(), frames: Vec::new() };
        let (across, down) = video.chroma_size();
        let samples = (1 + usize::from(kind == "444alpha")) * width * height + 2 * across * down;
        let bits = video.bits();
        let frame = |_| match bits {
            8 => (0..samples).map(|_| rng.u8(..)).collect(),
            _ => (0..samples).flat_map(|_| (rng.u16(..) >> (16 - bits)).to_le_bytes()).collect(),
        };
        video.frames = (0..frames).map(frame).collect();
        video
    }

    /// 4:2:0 noise of 16x12.
    pub fn small(frames: usize) -> Self {
        Self::noise(&mut Rng::with_seed(1), 16, 12, "420jpeg", frames)
    }

    pub fn tagged(self, tags: &str) -> Self {
        Self { tags: tags.into(), ..self }
    }

    pub fn bits(&self) -> u32 {
        self.kind.get(4..).and_then(|bits| bits.parse().ok()).unwrap_or(8)
    }

    pub fn samples(&self, frame: usize) -> Vec<f64> {
        let level =
            |bytes: &[u8]| bytes.iter().rev().fold(0.0, |sum, &byte| 256.0 * sum + f64::from(byte));
        self.frames[frame].chunks(self.bits().div_ceil(8) as usize).map(level).collect()
    }

    pub fn chroma_size(&self) -> (usize, usize) {
        match &self.kind[..3] {
            "mon" => (0, 0),
            "444" => (self.width, self.height),
            "422" => (self.width.div_ceil(2), self.height),
            _ => (self.width.div_ceil(2), self.height.div_ceil(2)),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Self { width, height, kind, tags, frames } = self;
        let mut bytes = format!("YUV4MPEG2 W{width} H{height} C{kind} {tags}\n").into_bytes();
        for frame in frames {
            bytes.extend(b"FRAME\n");
            bytes.extend(frame);
        }
        bytes
    }
}
