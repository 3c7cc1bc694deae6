//! Subjects by DINOv2: what its class token attends to, spread over whatever looks the same.

mod hub;
mod network;
mod weights;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::detail::{Measured, thumbnail};
use super::grid::Grid;
use crate::backend::{Backend, Frames};
use crate::pixels::Shape;
use crate::runtime::Result;
use network::{PATCHES, Seen};
use weights::{PATCH_SIDE, SIDE_PATCHES, Weights};

/// A few patches draw far more attention than they deserve. It is capped at this quantile.
const ATTENTION_CAP: f32 = 0.95;
/// Two patches share attention by e^((cosine - 1) / this).
const LIKENESS: f32 = 0.2;
/// In a close-up all is subject, and this then favours the middle.
const VIGNETTE: f32 = 0.25;

/// An engine's copy of the model, which is read when a job first needs it.
pub(crate) struct Dinov2 {
    /// `None` is Hugging Face's cache.
    folder: Option<PathBuf>,
    weights: Arc<Mutex<Option<Arc<Weights>>>>,
}

impl Dinov2 {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, weights: Arc::default() }
    }

    pub fn download(progress: &mut dyn FnMut(u64, u64)) -> Result<PathBuf> {
        hub::download(progress)
    }

    /// From 0 to 1, for each of the picture's cells.
    pub(super) fn scores<B: Backend>(
        &self,
        backend: &B,
        picture: &Measured<B::Frames>,
    ) -> Result<Grid> {
        let folder = self.folder.clone();
        let kept = self.weights.clone();
        let read_once = move || match &mut *kept.lock() {
            Some(weights) => Ok(weights.clone()),
            unread => Ok(unread.insert(Arc::new(Weights::read(&hub::locate(folder)?)?)).clone()),
        };
        let ready = self.weights.try_lock().and_then(|weights| weights.clone());
        let weights =
            ready.map_or_else(|| backend.runtime().workers.abandonable_wait(read_once), Ok)?;

        let side = SIDE_PATCHES * PATCH_SIDE;
        let frame = &picture.frame;
        let square = thumbnail(backend, frame, frame.shape().rect(), Shape::still(side, side))?;
        let scores = medians(&shared_attention(&network::run(backend, &weights, &square)?));
        let scores = scores.regridded(scores.shape.rect(), picture.cells.shape).blurred(1);
        Ok(scores.spread(0.0..1.0, f32::MIN_POSITIVE).vignetted(VIGNETTE))
    }
}

/// Each patch's attention, as the mean of those whose tokens are like its own. Attention falls on a
/// subject's most telling parts, and this takes in the rest of it.
fn shared_attention(seen: &Seen) -> Grid {
    let shape = Shape::still(SIDE_PATCHES, SIDE_PATCHES);
    let attention = Grid::new(shape, seen.attention.clone());
    let cap = attention.quantile(ATTENTION_CAP);

    // Products of tokens less the mean token follow from the tokens' own products.
    let rows = || seen.products.chunks(PATCHES);
    let with_mean: Vec<f32> = rows().map(|row| row.iter().sum::<f32>() / PATCHES as f32).collect();
    let of_mean = with_mean.iter().sum::<f32>() / PATCHES as f32;
    let centred =
        |a: usize, b: usize| seen.products[a * PATCHES + b] - with_mean[a] - with_mean[b] + of_mean;
    let lengths: Vec<f32> = (0..PATCHES).map(|a| centred(a, a).max(1e-6).sqrt()).collect();

    let shared = |a: usize| {
        let (mut sum, mut total) = (0.0, f32::MIN_POSITIVE);
        for (b, own) in attention.pixels.iter().enumerate() {
            let cosine = (centred(a, b) / (lengths[a] * lengths[b])).clamp(-1.0, 1.0);
            let share = ((cosine - 1.0) / LIKENESS).exp();
            sum += share * own.min(cap);
            total += share;
        }
        sum / total
    };
    Grid::new(shape, (0..PATCHES).map(shared).collect())
}

/// The median of each cell's 3 by 3.
fn medians(grid: &Grid) -> Grid {
    let side = SIDE_PATCHES as usize;
    let median = |at: usize| {
        let near = |at: usize, step: usize| (at + step).clamp(1, side) - 1;
        let mut around: [f32; 9] =
            std::array::from_fn(|i| grid.line(near(at / side, i / 3))[near(at % side, i % 3)]);
        *around.select_nth_unstable_by(4, f32::total_cmp).1
    };
    Grid::new(grid.shape, (0..PATCHES).map(median).collect())
}
