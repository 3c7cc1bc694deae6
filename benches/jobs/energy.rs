//! What several seams a pass cost in energy, against one at a time.

use frameseam::{Frame, Input, Method, SeamMap, Seamcarve};

use crate::stills::PER_PASS;
use crate::{Bench, Result};

type Pixel = [u8; 4];

/// A seam's pixel in one row, as the picture stood when it was taken.
#[derive(Clone, Copy)]
struct Taken {
    column: usize,
    left: Pixel,
    right: Pixel,
}

fn difference(p: Pixel, q: Pixel) -> u64 {
    p.iter().zip(q).map(|(p, q)| u64::from(p.abs_diff(q))).sum()
}

/// Takes a row's seams out in their order.
fn take_from_row(pixels: &[Pixel], numbers: &[u16]) -> Vec<Taken> {
    let mut order: Vec<usize> = (0..numbers.len()).filter(|&x| numbers[x] > 0).collect();
    order.sort_by_key(|&x| numbers[x]);
    let mut left: Vec<u16> = (0..numbers.len() as u16).collect();
    let take = |x: usize| {
        let column = left.partition_point(|&other| usize::from(other) < x);
        let beside = [column.saturating_sub(1), (column + 1).min(left.len() - 1)];
        let [before, after] = beside.map(|column| pixels[usize::from(left[column])]);
        left.remove(column);
        Taken { column, left: before, right: after }
    };
    order.into_iter().map(take).collect()
}

/// The forward energy of all of a map's seams in an opaque picture, each as it stood at its turn.
fn forward_energy(frame: &Frame, map: &SeamMap) -> u64 {
    let width = frame.width as usize;
    let rows = frame.pixels.as_chunks().0.chunks(width).zip(map.numbers().chunks(width));
    let mut energy = 0;
    let mut above: Vec<Taken> = Vec::new();
    for row in rows.map(|(pixels, numbers)| take_from_row(pixels, numbers)) {
        energy += row.iter().map(|own| difference(own.left, own.right)).sum::<u64>();
        let turn = |(own, upper): (&Taken, &Taken)| match upper.column.cmp(&own.column) {
            std::cmp::Ordering::Less => difference(upper.right, own.left),
            std::cmp::Ordering::Equal => 0,
            std::cmp::Ordering::Greater => difference(upper.left, own.right),
        };
        energy += row.iter().zip(&above).map(turn).sum::<u64>();
        above = row;
    }
    energy
}

pub fn run(bench: &Bench, name: &str, frame: &Frame) -> Result<()> {
    for method in [Method::Exact, Method::Ncsc] {
        let mut excesses = Vec::new();
        for percent in [10, 25, 50, 75] {
            let options = Seamcarve::new().method(method);
            let options = options.width(frame.width - frame.width * percent / 100);
            let energy = |per_pass: u32| -> Result<f64> {
                let input = Input::rgba(frame.width, frame.height, &frame.pixels);
                let job = bench.engine.seamcarve(input, &options.clone().seams_per_pass(per_pass));
                Ok(forward_energy(frame, &job.seam_map()?.value) as f64)
            };
            let excess = 100.0 * (energy(PER_PASS)? / energy(1)?.max(1.0) - 1.0);
            excesses.push(format!("{excess:+.1}% at {percent}% of the width"));
        }
        let job = format!("{method}, energy of {PER_PASS} a pass");
        println!("| {name:<30} | {job:<38} | {:>9} | {}", "", excesses.join(", "));
    }
    Ok(())
}
