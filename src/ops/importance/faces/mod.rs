//! Finds the faces that matter: those of a size that is near the largest one's.

mod blazeface;

use super::detail::{Measured, thumbnail};
use crate::backend::{Backend, Frames};
use crate::pixels::{Face, Rect, Shape};
use crate::runtime::Result;
use blazeface::{Found, SIDE_UNIT, detect};

/// The model knows faces of about 8 to 140 pixels. In a thumbnail of this many they run from a
/// twentieth of the picture to all of it.
const THUMBNAIL_PIXELS: f64 = 168.0 * 168.0;
/// A panorama is squeezed to this many units.
const MAX_UNITS: f64 = 16.0;
/// No face can be told in a picture with a shorter side.
const MIN_SIDE: u32 = 20;

/// With a confidence under the first a find is no face, and over the second it is one. Between them
/// it gets a closer look, and the mean of both must reach the third.
const DOUBTFUL: f32 = 0.4;
const SURE: f32 = 0.8;
const CONFIRMED: f32 = 0.5;
/// Each look runs the model again.
const MAX_LOOKS: usize = 4;
/// A closer look takes in a square of three faces, at this size.
const LOOK_SIDE: u32 = 3 * SIDE_UNIT;
/// A face that is less tall than this share of the tallest is a bystander's.
const BYSTANDER: f32 = 0.35;
/// More than this many are a crowd, of which the surest will do.
const MAX_FACES: usize = 16;

pub(super) fn find<B: Backend>(backend: &B, picture: &Measured<B::Frames>) -> Result<Vec<Face>> {
    let shape = picture.frame.shape();
    if shape.width.min(shape.height) < MIN_SIDE {
        return Ok(Vec::new());
    }
    let whole = picture.thumbnail.shape().rect();
    let small = thumbnail(backend, &picture.thumbnail, whole, thumbnail_size(shape))?;
    let mut faces: Vec<Face> = Vec::new();
    let mut looks = 0;
    for Found { face, confidence } in distinct(detect(backend, &small, DOUBTFUL)?) {
        if confidence >= SURE {
            faces.push(face);
        } else if looks < MAX_LOOKS && !is_bystander(&face, &faces) {
            looks += 1;
            let closer = look_closer(backend, &picture.frame, &face)?;
            faces.extend(((confidence + closer) / 2.0 >= CONFIRMED).then_some(face));
        }
    }
    Ok(faces.iter().filter(|face| !is_bystander(face, &faces)).copied().collect())
}

fn is_bystander(face: &Face, others: &[Face]) -> bool {
    others.iter().any(|other| face.size[1] < BYSTANDER * other.size[1])
}

/// The size in whole units whose proportions are nearest to the picture's.
fn thumbnail_size(picture: Shape) -> Shape {
    if picture.height > picture.width {
        return thumbnail_size(picture.transposed()).transposed();
    }
    let ratio = f64::from(picture.width) / f64::from(picture.height);
    let down = ((THUMBNAIL_PIXELS / ratio).sqrt() / f64::from(SIDE_UNIT)).round().max(3.0);
    let across = (down * ratio).round().min(MAX_UNITS);
    Shape::still(across as u32 * SIDE_UNIT, down as u32 * SIDE_UNIT)
}

fn is_same(a: &Face, b: &Face) -> bool {
    (0..2)
        .all(|axis| (a.centre[axis] - b.centre[axis]).abs() < a.size[axis].max(b.size[axis]) / 2.0)
}

/// The surest find of each face, from the surest face down.
fn distinct(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let mut kept: Vec<Found> = Vec::new();
    for find in found {
        if kept.len() < MAX_FACES && !kept.iter().any(|other| is_same(&find.face, &other.face)) {
            kept.push(find);
        }
    }
    kept
}

/// The confidence that `face` is one, when it is seen at the size that suits the model best.
fn look_closer<B: Backend>(backend: &B, frame: &B::Frames, face: &Face) -> Result<f32> {
    let shape = frame.shape();
    let sides = [shape.width, shape.height].map(|side| side as f32);
    let side = (3.0 * face.size[1] * sides[1]).clamp(1.0, sides[0].min(sides[1])).floor();
    let corner = [0, 1].map(|axis| {
        (face.centre[axis] * sides[axis] - side / 2.0).clamp(0.0, sides[axis] - side).floor()
    });
    let square = Rect::at(corner[0] as u32, corner[1] as u32, side as u32, side as u32);
    let close = thumbnail(
        backend,
        frame,
        square.intersection(shape.rect()),
        Shape::still(LOOK_SIDE, LOOK_SIDE),
    )?;
    let expected = face.within(square, shape);
    let found = detect(backend, &close, 2.0 * CONFIRMED - SURE)?;
    let same = found.iter().filter(|find| is_same(&find.face, &expected));
    Ok(same.map(|find| find.confidence).fold(0.0, f32::max))
}
