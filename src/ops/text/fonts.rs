//! The fonts of one text. None is ever taken from the system, so a job looks the same on every machine.

use std::sync::Arc;

use cosmic_text::fontdb::{Database, FaceInfo, ID, Language, Source};
use cosmic_text::skrifa::raw::TableProvider;
use cosmic_text::skrifa::{FontRef, MetadataProvider};
use cosmic_text::{Attrs, Family, FontSystem};

use crate::options::File;
use crate::runtime::{Error, Result};

const BUILT_IN: &[u8] = include_bytes!("../../../assets/DejaVuSans-Bold.ttf");
/// Every font is entered under this name, as regular and upright. They are then tried in their order.
const FAMILY: &str = "text";

pub(super) struct Fonts {
    pub system: FontSystem,
}

/// Of a collection, the first font.
fn parse(file: &[u8]) -> Result<FontRef<'_>> {
    if file.starts_with(b"wOF") {
        return Err(Error::input("a WOFF file cannot be read; give the font as TTF or OTF"));
    }
    let font = FontRef::from_index(file, 0)
        .map_err(|_| Error::input("it is not a TrueType or OpenType font"))?;
    let has_size = font.head().is_ok_and(|head| head.units_per_em() > 0);
    if !has_size || font.cmap().is_err() || font.hmtx().is_err() {
        return Err(Error::input("the font is damaged or cut short"));
    }
    Ok(font)
}

pub(crate) fn check_font(file: &[u8]) -> Result<()> {
    parse(file).map(drop)
}

/// Refuses a font that sends one of these characters to a glyph that no font can have. cosmic-text would
/// panic on that.
pub(super) fn check_glyphs(file: &[u8], text: &str) -> Result<()> {
    let glyphs = parse(file)?.charmap();
    let is_astray = |&character: &char| {
        glyphs.map(character).is_some_and(|glyph| glyph.to_u32() > u16::MAX.into())
    };
    text.chars().find(is_astray).map_or(Ok(()), |character| Err(damaged_glyph(character)))
}

pub(super) fn damaged_glyph(character: char) -> Error {
    Error::input(format!("the font's glyph for {character:?} is damaged"))
}

impl Fonts {
    /// `files`, and then the built-in font.
    pub fn new(files: &[File]) -> Self {
        let given = files.iter().map(|file| Source::Binary(file.0.clone()));
        let mut database = Database::new();
        for source in given.chain([Source::Binary(Arc::new(BUILT_IN))]) {
            database.push_face_info(FaceInfo {
                id: ID::dummy(),
                source,
                index: 0,
                families: vec![(FAMILY.into(), Language::English_UnitedStates)],
                post_script_name: FAMILY.into(),
                style: Default::default(),
                weight: Default::default(),
                stretch: Default::default(),
                monospaced: false,
            });
        }
        Self { system: FontSystem::new_with_locale_and_db("en".into(), database) }
    }

    pub fn attributes() -> Attrs<'static> {
        Attrs::new().family(Family::Name(FAMILY))
    }

    pub fn get(&self, id: ID) -> Result<FontRef<'_>> {
        match self.system.db().face(id).map(|face| &face.source) {
            Some(Source::Binary(file)) => parse((**file).as_ref()),
            _ => Err(Error::internal("a glyph has no font")),
        }
    }
}
