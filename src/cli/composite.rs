//! The `composite` command.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{ArgMatches, Args};

use super::args::{CommonArgs, Options};
use super::atlas::AtlasFile;
use super::item::Item;
use super::message::Usage;
use super::names::{Destination, Target, is_folder};
use super::session::Session;
use crate::encode::Timing;
use crate::request::{Command, FileType};
use crate::{Format, Operation, Sheet};

#[derive(Args)]
pub struct CompositeArgs {
    /// Write a sprite sheet, and beside it an Aseprite JSON atlas
    #[arg(long, display_order = 200)]
    sheet: bool,
    /// Where the atlas goes [default: the sheet's name with .json]
    #[arg(long, value_name = "FILE", requires = "sheet", display_order = 201)]
    atlas: Option<PathBuf>,
    #[command(flatten)]
    common: CommonArgs,
}

/// One input's outputs, for each aspect ratio.
struct Files {
    result: Destination,
    atlas: Option<AtlasFile>,
}

fn name_files(args: &CompositeArgs, options: &Options<'_>, input: &Path) -> Result<Files, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let is_still = match format.unwrap_or(FileType::PNG) {
        FileType::Own(format) => format == Format::Png || format.facts().timing == Timing::Still,
        FileType::Video(_) => false,
    };
    let given = Target::new(out, input);
    let has_folder_alone = options.items().len() == 1 || given.has_fields();
    let folder = options.folder(format.or(args.sheet.then_some(FileType::PNG)));
    let target = if !is_folder(out) {
        given
    } else if options.drafts.len() > 1 && !given.awaits_size() {
        folder.file(input, "{name}-{width}x{height}")
    } else if is_still && !args.sheet && has_folder_alone {
        folder.frames(input)
    } else {
        folder.file(input, "{name}")
    };
    if args.sheet && target.is_numbered() {
        return Err(Usage("a sheet is one file, so its name cannot hold a frame number".into()));
    }
    let named = args.atlas.as_ref().map(|pattern| Target::new(pattern, input));
    let atlas = if args.sheet { AtlasFile::new(named, &target)? } else { None };
    let result = Destination::new(target, format, args.common.save_uv.as_deref())?;
    if args.sheet {
        result.kind.of_sheet()?;
    }
    Ok(Files { result, atlas })
}

fn write(
    operation: Operation,
    sheet: Option<Sheet>,
    files: &Files,
    item: &mut Item<'_>,
) -> Result<()> {
    let Files { result, atlas } = files;
    let (Some(sheet), FileType::Own(format)) = (sheet, result.kind) else {
        return item.write(operation, result);
    };
    let encoding = item.encoding(format);
    let made = item.write_with(operation, result, |job, out| job.sheet(sheet, encoding, out))?;
    atlas.as_ref().map_or(Ok(()), |atlas| atlas.save(&result.target, &made, item))
}

pub fn run(args: &CompositeArgs, matches: &ArgMatches) -> Result<bool> {
    let options = &Options::new(Command::Composite, &args.common, matches)?;
    let sheet = options.request().sheet(args.sheet).map_err(Usage::from)?;
    let inputs = options.items();
    let ratios = options.drafts.len();
    let all_files: Vec<Files> =
        inputs.iter().map(|input| name_files(args, options, input)).collect::<Result<_, _>>()?;
    let targets = inputs.iter().zip(&all_files).flat_map(|(input, files)| {
        let atlas = files.atlas.as_ref().map(|atlas| &atlas.target);
        let targets = (0..ratios).flat_map(move |_| files.result.targets().chain(atlas));
        targets.map(|target| (input.as_path(), target))
    });
    let outputs: Vec<_> =
        all_files.iter().flat_map(|files| files.result.outputs(args.sheet)).collect();
    let session = Session::new(options, &Vec::from_iter(targets), &outputs)?;
    Ok(session.each(ratios, |index, item| {
        let mut each = item.operations()?.into_iter();
        each.try_for_each(|operation| write(operation, sheet, &all_files[index], item))
    }))
}
