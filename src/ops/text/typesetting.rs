//! Shapes text, wraps it, and finds the largest size at which it fits. `cosmic-text` does the shaping,
//! the line breaks and the order of right-to-left scripts.

use cosmic_text::fontdb::ID;
use cosmic_text::{Align, Buffer, Metrics, Shaping, Wrap};

use super::fonts::Fonts;
use crate::pixels::Shape;
use crate::runtime::{Result, Stop};

/// From one line to the next, and the width of an outline, as shares of the font's size.
const LINE_HEIGHT: f32 = 1.2;
const OUTLINE_WIDTH: f32 = 0.07;
/// Text is not made smaller than this, in pixels. What still does not fit is cut off.
const MIN_SIZE: u32 = 6;
/// Below this size, it is better to break a long word than to make all the text smaller for its sake.
const MIN_SIZE_FOR_WHOLE_WORDS: u32 = 12;

pub(super) struct Glyph {
    pub font: ID,
    /// 0 is a font's sign for a character that it lacks.
    pub id: u16,
    /// Of its origin on the baseline, from the block's top left.
    pub place: [f32; 2],
    /// The first of those that it stands for.
    pub character: char,
}

/// Lines of text that have been set.
pub(super) struct Block {
    pub glyphs: Vec<Glyph>,
    /// Of the lines and their outline. Some ink, such as a swash, may lie outside.
    pub size: Shape,
    pub font_size: f32,
    pub outline_width: f32,
    /// Whether it has all the lines.
    pub fits: bool,
}

/// Control characters have no look. cosmic-text knows only the usual ends of lines, and would fail on
/// the others.
fn as_set(character: char) -> Option<char> {
    match character {
        '\t' => Some(' '),
        '\n' | '\r' => Some(character),
        '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        _ => Some(character).filter(|it| !it.is_control()),
    }
}

pub(super) struct Typesetter<'f> {
    fonts: &'f mut Fonts,
    buffer: Buffer,
    room: Shape,
    has_outline: bool,
}

impl<'f> Typesetter<'f> {
    pub fn new(fonts: &'f mut Fonts, text: &str, room: Shape, has_outline: bool) -> Self {
        let text = String::from_iter(text.trim_end().chars().filter_map(as_set));
        let mut buffer = Buffer::new_empty(Metrics::relative(1.0, LINE_HEIGHT));
        buffer.set_text(&text, &Fonts::attributes(), Shaping::Advanced, Some(Align::Left));
        Self { fonts, buffer, room, has_outline }
    }

    fn outline_width(&self, size: u32) -> f32 {
        if self.has_outline { (OUTLINE_WIDTH * size as f32).max(1.0) } else { 0.0 }
    }

    /// The width and the height that the lines may have, inside their outline.
    fn inner_room(&self, size: u32) -> [f32; 2] {
        [self.room.width, self.room.height].map(|side| side as f32 - 2.0 * self.outline_width(size))
    }

    /// Breaks the lines anew, and says whether they fit. The text is shaped only once.
    fn set(&mut self, size: u32, wrap: Wrap) -> bool {
        let [width, height] = self.inner_room(size);
        self.buffer.set_metrics(Metrics::relative(size as f32, LINE_HEIGHT));
        self.buffer.set_size(Some(width), None);
        self.buffer.set_wrap(wrap);
        self.buffer.shape_until_scroll(&mut self.fonts.system, false);
        let mut lines = self.buffer.layout_runs();
        lines.all(|line| line.line_w <= width && line.line_top + line.line_height <= height)
    }

    /// Leaves the text set at the largest of these sizes that fits, or else at the smallest.
    fn set_largest(
        &mut self,
        [mut smallest, mut largest]: [u32; 2],
        wrap: Wrap,
        stop: &Stop,
    ) -> Result<(u32, bool)> {
        let mut size = largest;
        while smallest < largest {
            stop.check()?;
            match self.set(size, wrap) {
                true => smallest = size,
                false => largest = size - 1,
            }
            size = (smallest + largest).div_ceil(2);
        }
        Ok((largest, self.set(largest, wrap)))
    }

    /// `alignment` is 0 for lines that are flush left, and 1 for flush right.
    pub fn fit(&mut self, largest: u32, alignment: f64, stop: &Stop) -> Result<Block> {
        let breaking_size = MIN_SIZE_FOR_WHOLE_WORDS.min(largest);
        let (size, fits) = match self.set_largest([breaking_size, largest], Wrap::Word, stop)? {
            (size, true) => (size, true),
            _ => {
                self.set_largest([MIN_SIZE.min(largest), breaking_size], Wrap::WordOrGlyph, stop)?
            }
        };
        Ok(self.block(size, alignment as f32, fits))
    }

    fn block(&self, size: u32, alignment: f32, fits: bool) -> Block {
        let outline_width = self.outline_width(size);
        let font_size = size as f32;
        let [_, max_height] = self.inner_room(size);
        let has_room = |top: f32| top == 0.0 || top + font_size * LINE_HEIGHT <= max_height;
        let lines =
            Vec::from_iter(self.buffer.layout_runs().take_while(|it| has_room(it.line_top)));
        let width = lines.iter().map(|line| line.line_w).fold(0.0, f32::max);
        let height = lines.last().map_or(0.0, |line| line.line_top + line.line_height);
        let mut glyphs = Vec::new();
        for line in &lines {
            let start = line.glyphs.iter().map(|glyph| glyph.x).fold(f32::MAX, f32::min);
            let left = outline_width + alignment * (width - line.line_w) - start;
            let baseline = (outline_width + line.line_y).round();
            glyphs.extend(line.glyphs.iter().map(|glyph| Glyph {
                font: glyph.font_id,
                id: glyph.glyph_id,
                place: [
                    left + glyph.x + font_size * glyph.x_offset,
                    baseline + glyph.y - font_size * glyph.y_offset,
                ],
                character: line.text[glyph.start..].chars().next().unwrap_or_default(),
            }));
        }
        let side = |inner: f32, max: u32| ((inner + 2.0 * outline_width).ceil() as u32).min(max);
        let size = Shape::still(side(width, self.room.width), side(height, self.room.height));
        Block { glyphs, size, font_size, outline_width, fits }
    }
}
