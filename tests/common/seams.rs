//! Carving straight from its definition: exact seams by trying every one.

use super::*;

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

/// A seam's cost, and its column in each row.
type Seam = (i32, Vec<i32>);

/// Every seam there is, or for NCSC the greedy one from each top pixel.
fn all_seams(image: &Image, method: Method, energy: Energy, rigidity: u32) -> Vec<Seam> {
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
    paths
}

fn carve(mut image: Image, size: [u32; 2], method: Method, energy: Energy, rigidity: u32) -> Image {
    for target in size {
        while image.width > target {
            let (_, seam) = all_seams(&image, method, energy, rigidity).into_iter().min().unwrap();
            image = Image::new(image.width - 1, image.height, |x, y| {
                image.at(x + u32::from(x as i32 >= seam[y as usize]), y)
            });
        }
        image = image.transposed();
    }
    image
}

/// Holds an engine to the definition on small random pictures.
pub fn check(engine: &Engine, seeds: u64) {
    for (seed, mut rng) in seeded(seeds) {
        for (method, longest) in [(Method::Exact, 7), (Method::Ncsc, 40)] {
            let (width, height) = (rng.u32(1..=longest), rng.u32(1..=longest));
            let (image, energy) = (
                Image::random(&mut rng, width, height, 1),
                [Energy::Forward, Energy::Backward][rng.usize(..2)],
            );
            let (width, height) =
                (width - rng.u32(..width.min(5)), height - rng.u32(..height.min(5)));
            let rigidity = [0, 0, 1, rng.u32(2..40)][seed as usize % 4];
            let options = Seamcarve::new().width(width).height(height);
            let options = options.method(method).energy(energy).rigidity(rigidity.into());
            let carved = image.carve(engine, &options);
            let expected = carve(image, [width, height], method, energy, rigidity);
            assert_eq!(carved, expected, "seed {seed}, {method}");
        }
    }
}

/// The leftmost cheapest seam through each pixel of row `middle`.
fn seams_through(image: &Image, middle: i32, energy: Energy, rigidity: u32) -> Vec<Seam> {
    let (width, turn) = (image.width as i32, turn(image, energy, rigidity));
    let cost = |from: i32, x: i32, y| step(image, energy, from, x, y) + turn * (x - from).abs();
    let near = |x: i32| (x - 1).max(0)..(x + 2).min(width);
    let mut above: Vec<Seam> = (0..width).map(|x| (cost(x, x, 0), vec![x])).collect();
    for y in 1..=middle {
        let from = |from: i32, x| {
            let (sum, path) = &above[from as usize];
            (sum + cost(from, x, y), [&path[..], &[x]].concat())
        };
        above = (0..width).map(|x| near(x).map(|u| from(u, x)).min().unwrap()).collect();
    }
    let mut below: Vec<Seam> = vec![(0, Vec::new()); width as usize];
    for y in (middle + 1..image.height as i32).rev() {
        let to = |x, to: i32| {
            let (sum, path) = &below[to as usize];
            (sum + cost(x, to, y), [&[to], &path[..]].concat())
        };
        below = (0..width).map(|x| near(x).map(|u| to(x, u)).min().unwrap()).collect();
    }
    above.into_iter().zip(below).map(|(a, b)| (a.0 + b.0, [a.1, b.1].concat())).collect()
}

/// The seam map of a carve that takes several seams a pass, and the most that a pass took.
fn map_by_passes(
    mut image: Image,
    [seams, per_pass]: [usize; 2],
    candidates: impl Fn(&Image) -> Vec<Seam>,
) -> (Vec<u16>, usize) {
    let width = image.width as usize;
    let mut map = vec![0; image.pixels.len()];
    let mut origins = vec![Vec::from_iter(0..width); image.height as usize];
    let (original, mut taken, mut most) = (image.clone(), 0, 0);
    while taken < seams {
        // They come from left to right, and this sort keeps that order among equals.
        let mut candidates = candidates(&image);
        candidates.sort_by_key(|seam| seam.0);
        let tolerance = (16 + 128 * taken / width).min(64) as i32;
        let dearest = candidates[0].0 + candidates[0].0 * tolerance / 256;
        let mut chosen: Vec<Vec<i32>> = Vec::new();
        for (cost, seam) in candidates {
            let touches = |other: &Vec<i32>| other.iter().zip(&seam).any(|(a, b)| a == b);
            let has_room = chosen.len() < per_pass.min(32).min(seams - taken);
            if has_room && cost <= dearest && !chosen.iter().any(touches) {
                chosen.push(seam);
            }
        }
        most = most.max(chosen.len());
        for seam in chosen {
            taken += 1;
            for (y, x) in seam.into_iter().enumerate() {
                map[y * width + origins[y][x as usize]] = taken as u16;
            }
        }
        for (y, row) in origins.iter_mut().enumerate() {
            row.retain(|x| map[y * width + x] == 0);
        }
        let kept = |x: u32, y: u32| original.at(origins[y as usize][x as usize] as u32, y);
        image = Image::new((width - taken) as u32, original.height, kept);
    }
    (map, most)
}

/// Holds an engine to the definition of a pass that takes several seams.
pub fn check_passes(engine: &Engine, seeds: u64) {
    let mut most = 0;
    for (seed, mut rng) in seeded(seeds) {
        let (width, height) = (rng.u32(2..120), rng.u32(17..70));
        let image = match seed % 5 {
            // All seams cost the same here, so only the limit on their number ends a pass.
            0 => Image::new(width, height, |_, y| [y as u8, 0, 0, 255]),
            _ => Image::random(&mut rng, width, height, 1),
        };
        let method = [Method::Exact, Method::Ncsc][seed as usize % 2];
        let energy = [Energy::Forward, Energy::Backward][rng.usize(..2)];
        let rigidity = [0, 0, 3][rng.usize(..3)];
        let (seams, per_pass) = (rng.u32(1..width), [40, 2, 16][seed as usize % 3]);
        let options = Seamcarve::new().width(width - seams).seams_per_pass(per_pass);
        let options = options.method(method).energy(energy).rigidity(rigidity.into());
        let middle = height.div_ceil(16) as i32 / 2 * 16 - 1;
        let candidates = |image: &Image| match method {
            Method::Exact => seams_through(image, middle, energy, rigidity),
            _ => all_seams(image, method, energy, rigidity),
        };
        let got = engine.seamcarve(image.input(), &options).seam_map().unwrap().value;
        let (want, taken) = map_by_passes(image, [seams as usize, per_pass as usize], candidates);
        assert!(got.numbers() == want, "seed {seed}: {width}x{height} {options:?}");
        most = most.max(taken);
    }
    assert!(most > 2, "no pass took over {most} seams");
}
