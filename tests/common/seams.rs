//! Carving straight from its definition: exact seams by trying every one.

use frameseam::{Energy, Method};

use super::Image;

fn premultiplied(image: &Image, x: i32, y: i32) -> [i32; 4] {
    let pixel = image
        .at(x.clamp(0, image.width as i32 - 1) as u32, y.clamp(0, image.height as i32 - 1) as u32)
        .map(i32::from);
    std::array::from_fn(|c| if c == 3 { pixel[3] } else { (pixel[c] * pixel[3] + 127) / 255 })
}

/// The cost of entering (x, y) from column `from`.
fn step(image: &Image, energy: Energy, from: i32, x: i32, y: i32) -> i32 {
    let at = |dx, dy| premultiplied(image, x + dx, y + dy);
    let d = |p: [i32; 4], q: [i32; 4]| (0..4).map(|c| (p[c] - q[c]).abs()).sum::<i32>();
    if energy == Energy::Forward {
        return d(at(-1, 0), at(1, 0)) + if from == x { 0 } else { d(at(0, -1), at(from - x, 0)) };
    }
    let sobel = |c: usize, (u, v): (i32, i32)| {
        (-1..=1)
            .map(|i: i32| {
                (2 - i.abs()) * (at(u + v * i, v + u * i)[c] - at(v * i - u, u * i - v)[c])
            })
            .sum::<i32>()
            .abs()
    };
    (0..4).map(|c| sobel(c, (1, 0)) + sobel(c, (0, 1))).sum()
}

/// What a step aside costs.
fn turn(image: &Image, energy: Energy, rigidity: u32) -> i32 {
    let steepest = if energy == Energy::Forward { 1530 } else { 6120 };
    (rigidity * steepest).div_ceil(image.height).min(4000) as i32
}

fn seam(image: &Image, method: Method, energy: Energy, rigidity: u32) -> Vec<i32> {
    let turn = turn(image, energy, rigidity);
    let mut paths: Vec<_> =
        (0..image.width as i32).map(|x| (step(image, energy, x, x, 0), vec![x])).collect();
    for y in 1..image.height as i32 {
        let extend = |(cost, path): &(i32, Vec<i32>)| {
            let from = path[path.len() - 1];
            let next = [from, from - 1, from + 1]
                .into_iter()
                .filter(|x| (0..image.width as i32).contains(x));
            let mut longer: Vec<_> = next
                .map(|x| {
                    let step = step(image, energy, from, x, y) + turn * (x - from).abs();
                    (cost + step, [&path[..], &[x]].concat())
                })
                .collect();
            if method == Method::Ncsc {
                longer.sort_by_key(|path| path.0);
                longer.truncate(1);
            }
            longer
        };
        paths = paths.iter().flat_map(extend).collect();
    }
    paths.into_iter().min().unwrap().1
}

fn carve(mut image: Image, size: [u32; 2], method: Method, energy: Energy, rigidity: u32) -> Image {
    for target in size {
        while image.width > target {
            let seam = seam(&image, method, energy, rigidity);
            image = Image::new(image.width - 1, image.height, |x, y| {
                image.at(x + u32::from(x as i32 >= seam[y as usize]), y)
            });
        }
        image = image.transposed();
    }
    image
}

/// Holds an engine to the definition on small random pictures.
pub fn check(engine: &frameseam::Engine, seeds: u64) {
    for seed in 0..seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        for (method, longest) in [(Method::Exact, 7), (Method::Ncsc, 40)] {
            let (width, height) = (rng.u32(1..=longest), rng.u32(1..=longest));
            let (image, energy) = (
                Image::random(&mut rng, width, height, 1),
                [Energy::Forward, Energy::Backward][rng.usize(..2)],
            );
            let (width, height) =
                (width - rng.u32(..width.min(5)), height - rng.u32(..height.min(5)));
            let rigidity = [0, 0, 1, rng.u32(2..40)][seed as usize % 4];
            let options = frameseam::Seamcarve::new()
                .rigidity(rigidity.into())
                .width(width)
                .height(height)
                .method(method)
                .energy(energy);
            assert_eq!(
                image.carve(engine, &options),
                carve(image, [width, height], method, energy, rigidity),
                "seed {seed}, {method}"
            );
        }
    }
}
