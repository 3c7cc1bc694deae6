//! Draws a block of glyphs. `skrifa` reads their outlines, and `tiny-skia` fills them. Only the part
//! that lies in the frames is drawn, so no font can make the picture larger than those.

use std::collections::BTreeSet;
use std::io::Cursor;

use cosmic_text::skrifa::bitmap::{BitmapData, BitmapGlyph, Origin};
use cosmic_text::skrifa::instance::Size;
use cosmic_text::skrifa::outline::OutlinePen;
use cosmic_text::skrifa::{FontRef, GlyphId, MetadataProvider};
use image::{ImageFormat, ImageReader};
use tiny_skia::{
    BlendMode, ColorU8, FillRule, FilterQuality, LineJoin, Paint, Path, PathBuilder, Pixmap,
    PixmapPaint, Stroke, Transform,
};

use super::fonts::{Fonts, damaged_glyph};
use super::typesetting::{Block, Glyph};
use crate::pixels::{Color, Picture, Rect, Shape};
use crate::runtime::{Result, Stop};

/// The weight at which a variable font is shaped.
const REGULAR: (&str, f32) = ("wght", 400.0);
/// Ink may lie this many times the font's size outside its block.
const OVERHANG: f32 = 1.0;
/// The most points in a glyph's outline, and pixels on a side of its bitmap. Real fonts have far fewer.
const MAX_POINTS: usize = 20_000;
const MAX_BITMAP_SIDE: u32 = 512;

#[derive(Clone, Copy)]
pub(super) struct Colors {
    pub letters: Color,
    pub outline: Option<Color>,
}

pub(super) struct Drawn {
    /// With its top left corner in the frames. `None` if it lies outside them.
    pub picture: Option<(Picture, [i32; 2])>,
    /// The characters that could not be drawn.
    pub missing: BTreeSet<char>,
}

/// The block's top left `corner` may lie outside the frames.
pub(super) fn draw(
    block: &Block,
    fonts: &Fonts,
    corner: [i32; 2],
    frames: Shape,
    colors: Colors,
    stop: &Stop,
) -> Result<Drawn> {
    let mut missing = BTreeSet::new();
    let area = area_of(block, corner, frames);
    let Some(mut canvas) = Pixmap::new(area.width(), area.height()) else {
        return Ok(Drawn { picture: None, missing });
    };
    let origin = [area.left as i32, area.top as i32];
    let [left, top] = [0, 1].map(|axis| (corner[axis] - origin[axis]) as f32);
    let place =
        |glyph: &Glyph| Transform::from_translate(left + glyph.place[0], top + glyph.place[1]);

    // All outlines lie below all letters, since the letters of some scripts are joined.
    if let Some(color) = colors.outline {
        let stroke = Stroke {
            width: 2.0 * block.outline_width,
            line_join: LineJoin::Round,
            ..Stroke::default()
        };
        for glyph in &block.glyphs {
            stop.check()?;
            if let Some(path) = outline_of(&fonts.get(glyph.font)?, glyph, block.font_size)? {
                canvas.stroke_path(&path, &paint(color), &stroke, place(glyph), None);
            }
        }
    }
    for glyph in &block.glyphs {
        stop.check()?;
        let font = fonts.get(glyph.font)?;
        let id = GlyphId::from(glyph.id);
        let bitmap = font.bitmap_strikes().glyph_for_size(Size::new(block.font_size), id);
        let is_drawn = match bitmap.and_then(|it| placed(&font, &it, block.font_size)) {
            Some((pixels, transform)) => {
                let paint = PixmapPaint { quality: FilterQuality::Bilinear, ..Default::default() };
                canvas.draw_pixmap(
                    0,
                    0,
                    pixels.as_ref(),
                    &paint,
                    place(glyph).pre_concat(transform),
                    None,
                );
                true
            }
            None => match outline_of(&font, glyph, block.font_size)? {
                Some(path) => {
                    canvas.fill_path(
                        &path,
                        &paint(colors.letters),
                        FillRule::Winding,
                        place(glyph),
                        None,
                    );
                    true
                }
                // A space has no outline. Neither has a glyph that is made of coloured layers.
                None => font.color_glyphs().get(id).is_none(),
            },
        };
        if glyph.id == 0 || !is_drawn {
            missing.insert(glyph.character);
        }
    }
    let straight = |pixel: &tiny_skia::PremultipliedColorU8| {
        let it = pixel.demultiply();
        Color::rgba(it.red(), it.green(), it.blue(), it.alpha()).0
    };
    let pixels = canvas.pixels().iter().map(straight).collect();
    let picture = Picture::new(Shape::still(area.width(), area.height()), pixels);
    Ok(Drawn { picture: Some((picture, origin)), missing })
}

/// The part of the frames that may get ink. It is empty if the block lies outside them.
fn area_of(block: &Block, corner: [i32; 2], frames: Shape) -> Rect {
    let grown = |overhang: i64| {
        let edge = |axis: usize, offset: i64, side: u32| {
            (i64::from(corner[axis]) + offset).clamp(0, side.into()) as u32
        };
        Rect {
            left: edge(0, -overhang, frames.width),
            top: edge(1, -overhang, frames.height),
            right: edge(0, i64::from(block.size.width) + overhang, frames.width),
            bottom: edge(1, i64::from(block.size.height) + overhang, frames.height),
        }
    };
    if grown(0).is_empty() { Rect::EMPTY } else { grown((OVERHANG * block.font_size) as i64) }
}

/// It replaces what lies below, so a translucent colour stays even where strokes overlap.
fn paint(color: Color) -> Paint<'static> {
    let [red, green, blue, alpha] = color.0.to_le_bytes();
    let mut paint = Paint { blend_mode: BlendMode::Source, ..Paint::default() };
    paint.set_color_rgba8(red, green, blue, alpha);
    paint
}

/// A font's y runs upwards.
struct Pen(PathBuilder);

impl OutlinePen for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, -y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, -y);
    }

    fn quad_to(&mut self, control_x: f32, control_y: f32, x: f32, y: f32) {
        self.0.quad_to(control_x, -control_y, x, -y);
    }

    fn curve_to(&mut self, x0: f32, y0: f32, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.cubic_to(x0, -y0, x1, -y1, x, -y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}

/// `None` if it has none.
fn outline_of(font: &FontRef<'_>, glyph: &Glyph, size: f32) -> Result<Option<Path>> {
    let damaged = || damaged_glyph(glyph.character).about("`font`");
    let Some(outline) = font.outline_glyphs().get(glyph.id.into()) else { return Ok(None) };
    let location = font.axes().location([REGULAR]);
    let mut pen = Pen(PathBuilder::new());
    outline.draw((Size::new(size), &location), &mut pen).map_err(|_| damaged())?;
    if pen.0.len() > MAX_POINTS { Err(damaged()) } else { Ok(pen.0.finish()) }
}

/// An emoji's PNG at this size of the font, and its way from its own pixels to the glyph's origin.
fn placed(font: &FontRef<'_>, bitmap: &BitmapGlyph<'_>, size: f32) -> Option<(Pixmap, Transform)> {
    let BitmapData::Png(file) = bitmap.data else { return None };
    let mut limits = image::Limits::default();
    limits.max_image_width = Some(MAX_BITMAP_SIDE);
    limits.max_image_height = Some(MAX_BITMAP_SIDE);
    limits.max_alloc = Some(8 * u64::from(MAX_BITMAP_SIDE).pow(2));
    let mut reader = ImageReader::with_format(Cursor::new(file), ImageFormat::Png);
    reader.limits(limits);
    let own = reader.decode().ok()?;

    let scale = size / bitmap.ppem_y;
    let [width, height] = [own.width(), own.height()].map(|side| side as f32);
    // The canvas's own filter would alias, so a large bitmap is first shrunk by its mean colours.
    let shrunk = |side: f32| (side * scale.min(1.0)).ceil() as u32;
    let mut pixels = own.into_rgba8();
    for pixel in pixels.pixels_mut() {
        let [red, green, blue, alpha] = pixel.0;
        let it = ColorU8::from_rgba(red, green, blue, alpha).premultiply();
        pixel.0 = [it.red(), it.green(), it.blue(), it.alpha()];
    }
    let small = tiny_skia::IntSize::from_wh(shrunk(width), shrunk(height))?;
    let pixels = image::imageops::thumbnail(&pixels, small.width(), small.height());

    let units = size / f32::from(font.metrics(Size::unscaled(), &[][..]).units_per_em);
    let rise = if bitmap.placement_origin == Origin::TopLeft { 0.0 } else { height };
    let left = bitmap.bearing_x * units + bitmap.inner_bearing_x * scale;
    let top = bitmap.bearing_y * units + (bitmap.inner_bearing_y + rise) * scale;
    let transform = Transform::from_translate(left, -top)
        .pre_scale(width * scale / small.width() as f32, height * scale / small.height() as f32);
    Some((Pixmap::from_vec(pixels.into_raw(), small)?, transform))
}
