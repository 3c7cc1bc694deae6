//! The `text` operation. The host draws the text once, and the backend lays that on every frame.

mod drawing;
mod fonts;
mod typesetting;

use std::collections::BTreeSet;

use fonts::Fonts;
pub(crate) use fonts::check_font;
use typesetting::Typesetter;

use super::overlay::in_one_space;
use super::step::{self, Step};
use super::{Context, Operator, Stage};
use crate::backend::Backend;
use crate::backend::params::{FULL_OPACITY, Placing};
use crate::options::{Length, Position, Text};
use crate::pixels::{Color, Delay, Depth, Picture, Shape};
use crate::runtime::{MIB, Need, Result, Runtime};
use crate::stream::{Boxed, Header, Timing};

const WHITE: Color = Color::rgba(255, 255, 255, 255);
const BLACK: Color = Color::rgba(0, 0, 0, 255);
/// Of the frames' height, but no smaller than is easily read.
const DEFAULT_SIZE: Length = Length::Percent(10.0);
const MIN_DEFAULT_SIZE: u32 = 12;
/// Text keeps this share of the frames' shorter side from their edges, unless it is placed by offsets.
const MARGIN: f64 = 0.04;
/// A warning names this many of the characters that no font has.
const NAMED_CHARACTERS: usize = 8;
/// Seconds on one core, to set and to draw each character.
const CHARACTER_COST: f64 = 100e-6;

fn margin(frames: Shape) -> i32 {
    (MARGIN * f64::from(frames.width.min(frames.height))).round() as i32
}

/// How far the text is moved inwards from its gravity.
fn inwards(options: &Text, frames: Shape) -> [i32; 2] {
    let usual = |share: f64| if share == 0.5 { 0 } else { margin(frames) };
    options.at.inwards.unwrap_or(options.at.gravity.place().map(usual))
}

/// The box that the text must fit in. It is no larger than the frames.
fn room(options: &Text, frames: Shape) -> Result<Shape> {
    let along = |axis: usize, side: u32| -> Result<u32> {
        if let Some(given) = options.within {
            return Ok(given.0[axis].of(side)?.min(side));
        }
        let offset = i64::from(inwards(options, frames)[axis]);
        let taken = match options.at.gravity.place()[axis] {
            0.5 => 2 * (offset.abs() + i64::from(margin(frames))),
            // Captions at the top and at the bottom then never meet.
            _ if axis == 1 && options.at.inwards.is_none() => offset + i64::from(side / 2),
            _ => offset + i64::from(margin(frames)),
        };
        Ok((i64::from(side) - taken).clamp(1, side.into()) as u32)
    };
    Ok(Shape::still(along(0, frames.width)?, along(1, frames.height)?))
}

fn largest_size(options: &Text, room: Shape, frames: Shape) -> Result<u32> {
    let wanted = match (options.size, options.within) {
        (Some(size), _) => size.of(frames.height)?,
        (None, Some(_)) => room.height,
        (None, None) => DEFAULT_SIZE.of(frames.height)?.max(MIN_DEFAULT_SIZE),
    };
    Ok(wanted.min(frames.height))
}

fn outline(options: &Text) -> Option<Color> {
    let usual = options.color.is_none().then_some(BLACK);
    options.outline.or(usual).filter(|color| color.0 >> 24 > 0)
}

/// Sets and draws the text. Gives the picture and where its corner lies, unless none of it shows.
fn draw(
    options: &Text,
    frames: Shape,
    runtime: &Runtime<'_>,
) -> Result<Option<(Picture, [i32; 2])>> {
    let room = room(options, frames)?;
    let mut fonts = Fonts::new(&options.fonts);
    let outline = outline(options);
    let alignment = options.at.gravity.place()[0];
    let mut typesetter = Typesetter::new(&mut fonts, &options.text, room, outline.is_some());
    let largest = largest_size(options, room, frames)?;
    let block = typesetter.fit(largest, alignment, &runtime.stop)?;
    if block.glyphs.is_empty() {
        return Ok(None);
    }
    if !block.fits {
        runtime
            .report
            .ignored(format!("the text does not fit in {room}, so some of it is cut off"));
    }
    let position = Position { inwards: Some(inwards(options, frames)), ..options.at };
    let corner = position.corner(block.size, frames)?;
    let colors = drawing::Colors { letters: options.color.unwrap_or(WHITE), outline };
    let drawn = drawing::draw(&block, &fonts, corner, frames, colors, &runtime.stop)?;
    if !drawn.missing.is_empty() {
        runtime.report.ignored(describe_missing(&drawn.missing));
    }
    if drawn.picture.is_none() {
        runtime.report.ignored(format!("the text lies wholly outside the {frames} frames"));
    }
    Ok(drawn.picture)
}

fn describe_missing(characters: &BTreeSet<char>) -> String {
    let name = |&character: &char| format!("{character:?} (U+{:04X})", u32::from(character));
    let mut names = Vec::from_iter(characters.iter().take(NAMED_CHARACTERS).map(name)).join(", ");
    if characters.len() > NAMED_CHARACTERS {
        names += &format!(" and {} more", characters.len() - NAMED_CHARACTERS);
    }
    format!("no font can draw {names} in the text; give a `font` that can")
}

impl Operator for Text {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        Self::check_length(&self.text).map_err(|error| error.about("`text`"))?;
        self.at.checked()?;
        for font in &self.fonts {
            fonts::check_glyphs(&font.0, &self.text).map_err(|error| error.about("`font`"))?;
        }
        let frames = stage.header.size;
        largest_size(self, room(self, frames)?, frames)?;
        // The drawing, its copy with straight alpha, and that on the backend in two colour spaces.
        stage.need +=
            Need::host(8 * MIB + 2 * frames.at(4)) + Need::frames(frames, Depth::Eight) * 2;
        stage.cost.one_core += CHARACTER_COST * self.text.len() as f64;
        stage.add_srgb_conversion();
        stage.add_pass();
        Ok(())
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let backend = &context.backend;
        let runtime = backend.runtime();
        let drawn = runtime.stage("draw text", || draw(self, input.header().size, runtime))?;
        let Some((picture, [left, top])) = drawn else { return Ok(input) };
        let own = Header::new(picture.shape, Timing::Listed([Delay::DEFAULT].into()), 0);
        let (input, conversion) = in_one_space(context, input, &own);
        let above = Step::apply_all(&conversion, &**backend, backend.upload_picture(&picture)?)?;
        let placing = Placing { left, top, opacity: FULL_OPACITY };
        Ok(step::attach(backend, input, vec![Step::Text { above, placing }]))
    }
}
