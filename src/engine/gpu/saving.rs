//! Estimates what the GPU saves a job.

use crate::decode::Selected;
use crate::decode::jpeg::Photo;
use crate::decode::still::{Codec, RowCodec};
use crate::encode::Delivery;
use crate::engine::run::{Feed, LIKELY_FRAMES, Opened};
use crate::ops::{Plan, Stage};
use crate::pixels::Depth;
use crate::stream::Header;

/// Seconds that a warm GPU saves a program by taking a job, if `together` jobs run at once. The rates
/// were measured on an H200 and its host.
pub(super) fn saving(
    job: &Opened<'_>,
    plan: &Plan,
    delivery: Delivery,
    together: usize,
    has_teams: bool,
) -> f64 {
    let threads = job.runtime.workers.count() as f64;
    let frames = job.input().count().unwrap_or(LIKELY_FRAMES);
    let pixels = |of: &Header| of.size.pixels() as f64 * of.count().unwrap_or(LIKELY_FRAMES) as f64;
    let input = pixels(job.input());
    let output = pixels(plan.output());
    let selected = match &job.feed {
        Feed::Host(selected) => Some(selected),
        Feed::Device(..) => None,
    };

    // Pixels that the CPU backend cannot skip as unchanged, and pixels that would cross the bus.
    let (mut changing, mut copied) = (input, input);
    let mut cpu = 0.0;
    // The driver's share of the least that a job takes, a third, overlaps with no other job's.
    let mut gpu = 2e-4 / together.min(3) as f64;
    if let Some(patches) = selected.and_then(Selected::lzw_data) {
        changing = patches.map(|patch| patch.pixels as f64).sum();
        copied = 0.0;
    } else if let Some(drawn) = selected.and_then(Selected::layer_pixels) {
        changing = drawn.min(input);
        copied = drawn;
    } else if let Some(codec) = selected.and_then(Selected::still_codec) {
        let (spared, sent) = still_saving(codec, job.input().depth, threads / together as f64);
        cpu += input * spared / together as f64;
        copied = input * sent;
    } else if let Some(photo) = selected.and_then(Selected::photo) {
        changing = input / f64::from(plan.shrink_factor().pow(2));
        // The host decodes CMYK in either case.
        if photo.is_cmyk {
            copied = changing;
        } else {
            copied = 0.0;
            cpu += decoding_saving(photo, input, changing) / together as f64;
        }
    }
    match delivery {
        Delivery::Frames => copied += output,
        // Mapping to a palette costs the CPU about as much again.
        Delivery::Digest => changing *= 2.0,
        Delivery::Encoded(times) => {
            let coded = if times.skips_unchanged { output * changing / input } else { output };
            cpu += coded * times.cpu_pixel / (coded / times.thread_pixels).clamp(1.0, threads);
            gpu += times.gpu_first_frame + (frames - 1) as f64 * times.gpu_later_frame;
            gpu += output * times.gpu_pixel;
        }
    }
    cpu += changing * 6e-9 / threads;
    gpu += copied * 0.4e-9;

    for Stage { cost, .. } in &plan.stages {
        cpu += cost.cpu + cost.cpu_one_thread / together as f64;
        gpu += cost.gpu + if has_teams { 0.0 } else { cost.gpu_without_teams };
    }
    cpu - gpu
}

/// For each pixel of a still: the seconds that a job is spared in decoding if it has `threads` to
/// itself, and the share of the pixel's four bytes that crosses the bus.
fn still_saving(codec: Codec, depth: Depth, threads: f64) -> (f64, f64) {
    match codec {
        // A phone's tiles are decoded side by side.
        Codec::Heif { is_av1: false, .. } => (22e-9 / threads.max(1.0) - 0.5e-9, 0.0),
        Codec::Heif { is_av1: true, .. } => (2e-9 / threads.max(1.0), 0.4),
        Codec::WebP { is_lossy: true, .. } => (8e-9, 0.0),
        Codec::Rows(RowCodec::Png) if depth == Depth::Eight => (4e-9, 0.0),
        Codec::Rows(_) | Codec::WebP { .. } => (0.0, 1.0),
    }
}

/// The seconds that it is spared for a JPEG that has `pixels` and is decoded to `made` pixels. The host decodes one file on
/// one thread, and must read the scans of any but a baseline file in either case.
fn decoding_saving(photo: &Photo<'_>, pixels: f64, made: f64) -> f64 {
    let scans = match photo.is_baseline {
        true => photo.bytes() as f64 * 14e-9,
        false => pixels * -1e-9,
    };
    // A small picture is over before more threads have woken to help with its other stages.
    let waking = (pixels * 25e-9).min(4e-4);
    scans + made * 12e-9 + waking
}
