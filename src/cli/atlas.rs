//! A sprite sheet's atlas, as a file.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use crate::{Atlas, Outcome};
use anyhow::Result;
use serde::Deserialize;

use super::item::Item;
use super::message::Usage;
use super::names::Target;
use super::place;

/// Where an atlas goes.
pub struct AtlasFile {
    pub target: Target,
    /// Whether the user gave its name. If not, it may replace only an earlier atlas.
    is_named: bool,
}

impl AtlasFile {
    /// The one that is `named`, or else one beside the sheet, unless that is a stream.
    pub fn new(named: Option<Target>, sheet: &Target) -> Result<Option<Self>, Usage> {
        let atlas = match named {
            Some(target) => Self { target, is_named: true },
            None if place::of_output(&sheet.path()).is_ok_and(|place| place.is_stream()) => {
                return Ok(None);
            }
            None => Self { target: sheet.with_extension("json"), is_named: false },
        };
        if !atlas.target.awaits_size() {
            atlas.protect_others_file(&atlas.target.path())?;
        }
        Ok(Some(atlas))
    }

    fn protect_others_file(&self, path: &Path) -> Result<(), Usage> {
        if self.is_named || !path.exists() || is_our_atlas(path) {
            return Ok(());
        }
        Err(Usage(format!(
            "the sheet's atlas would replace {}, which frameseam did not write; say where the atlas goes with --atlas",
            path.display()
        )))
    }

    pub fn save(&self, sheet: &Target, made: &Outcome<Atlas>, item: &mut Item<'_>) -> Result<()> {
        let [sheet_path, atlas_path] =
            [sheet, &self.target].map(|target| target.sized(made.width, made.height).frame(0));
        self.protect_others_file(&atlas_path)?;
        let image = image_path(&sheet_path, &atlas_path)?;
        if image.to_str().is_none() {
            item.warn("the sheet's name is not UTF-8, so the atlas, which is JSON, cannot give it exactly");
        }
        let json = made.value.to_json(&image.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
        item.save(&self.target, made, json.as_bytes())
    }
}

fn is_our_atlas(path: &Path) -> bool {
    #[derive(Deserialize)]
    struct Layout {
        meta: Meta,
    }
    #[derive(Deserialize)]
    struct Meta {
        app: String,
    }
    let read = |file: File| serde_json::from_reader::<_, Layout>(BufReader::new(file)).ok();
    path.is_file()
        && File::open(path).ok().and_then(read).is_some_and(|it| it.meta.app == "frameseam")
}

/// The way to a sheet from its atlas's folder. For an atlas that is a stream, that is this folder.
fn image_path(sheet: &Path, atlas: &Path) -> io::Result<PathBuf> {
    let folder = |file: &Path| place::resolve(&Path::new(".").join(file).with_file_name(""));
    let name = sheet.file_name().unwrap_or_default();
    if place::of_output(sheet)?.is_stream() {
        return Ok(name.into());
    }
    let from =
        if place::of_output(atlas)?.is_stream() { folder("-".as_ref()) } else { folder(atlas) };
    Ok(place::relative(&folder(sheet)?.join(name), &from?))
}
