//! The `seamcarve` command.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{ArgMatches, Args};

use super::args::{CommonArgs, Options};
use super::item::Item;
use super::message::Usage;
use super::names::{Destination, Target, is_folder};
use super::session::Session;
use crate::request::Command;
use crate::{Length, Operation, View};

#[derive(Args)]
#[command(next_display_order = 200)]
pub struct SeamcarveArgs {
    /// Also write a 16-bit PNG that gives the number of the seam that took each pixel
    #[arg(long, value_name = "FILE")]
    save_map: Option<PathBuf>,
    /// Also write a picture of what each pixel costs a seam, or with smart, of how much it matters
    #[arg(long, value_name = "FILE")]
    save_energy: Option<PathBuf>,
    /// Also write the input with its seams drawn on it
    #[arg(long, value_name = "FILE")]
    save_seams: Option<PathBuf>,
    /// Also write an animation of the carving
    #[arg(long, value_name = "FILE")]
    save_animation: Option<PathBuf>,
    #[command(flatten)]
    common: CommonArgs,
}

/// One input's outputs at one aspect ratio.
struct Files {
    /// One for each width.
    results: Vec<Destination>,
    views: Vec<(View, Destination)>,
    map: Option<Target>,
}

impl Files {
    fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.results.iter().chain(self.views.iter().map(|(_, to)| to))
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.destinations().flat_map(Destination::targets).chain(&self.map)
    }
}

/// What tells a width's file from the others in a folder.
fn width_name(width: Length) -> String {
    match width {
        Length::Pixels(pixels) => pixels.to_string(),
        Length::Percent(percent) => format!("{percent}pc"),
    }
}

/// One for each ratio. Views and the map are of the first.
fn name_files(
    args: &SeamcarveArgs,
    options: &Options<'_>,
    input: &Path,
) -> Result<Vec<Files>, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let widths: Vec<Option<Length>> = if options.widths.is_empty() {
        vec![None]
    } else {
        options.widths.iter().copied().map(Some).collect()
    };
    let result = |&width: &Option<Length>| {
        let name = match width {
            _ if options.drafts.len() > 1 => "{name}-{width}x{height}".into(),
            Some(width) if widths.len() > 1 => format!("{{name}}-{}", width_name(width)),
            _ => "{name}".into(),
        };
        let target = match is_folder(out) {
            true => options.folder(format).file(input, &name),
            false => Target::new(out, input),
        };
        Destination::new(target, format, args.common.save_uv.as_deref())
    };
    let views = [
        (View::Energy, &args.save_energy),
        (View::Seams, &args.save_seams),
        (View::Carving, &args.save_animation),
    ];
    let views = views.into_iter().filter_map(|(view, pattern)| {
        let target = Target::new(pattern.as_ref()?, input);
        Some(Destination::of_view(target).map(|to| (view, to)))
    });
    let results = || widths.iter().map(result).collect::<Result<Vec<_>, _>>();
    let first = Files {
        results: results()?,
        views: views.collect::<Result<_, _>>()?,
        map: args.save_map.as_ref().map(|pattern| Target::new(pattern, input)),
    };
    let others = options.drafts[1..]
        .iter()
        .map(|_| Ok(Files { results: results()?, views: Vec::new(), map: None }));
    [Ok(first)].into_iter().chain(others).collect()
}

fn carve(
    operation: Operation,
    widths: &[Length],
    files: &Files,
    item: &mut Item<'_>,
) -> Result<()> {
    let Operation::Seamcarve(options) = operation else { bail!("the operation is no carve") };
    let (mut each, furthest, searched) = if widths.len() > 1 {
        let searched = item.run(options, |job, _| Ok(job.widths(widths.to_vec())?))?;
        (searched.value.each.clone(), searched.value.furthest.clone(), Some(searched))
    } else {
        (vec![options.clone()], options, None)
    };
    for (view, to) in &files.views {
        item.write(furthest.clone().view(*view), to)?;
    }
    if let Some(target) = &files.map {
        if let Some(searched) = &searched
            && let Some(map) = &searched.value.map
        {
            item.save_map(target, searched, map)?;
        } else {
            let map = item.run(furthest.clone(), |job, _| Ok(job.seam_map()?))?;
            item.save_map(target, &map, &map.value)?;
            if each.len() == 1 && furthest.remove.is_empty() {
                each = vec![furthest.reuse(&map.value)];
            }
        }
    }
    for (options, to) in each.into_iter().zip(&files.results) {
        item.write(options, to)?;
    }
    Ok(())
}

pub fn run(args: &SeamcarveArgs, matches: &ArgMatches) -> Result<bool> {
    let options = &Options::new(Command::Seamcarve, &args.common, matches)?;
    let inputs = options.items();
    let all_files: Vec<Vec<Files>> =
        inputs.iter().map(|input| name_files(args, options, input)).collect::<Result<_, _>>()?;
    let targets = inputs.iter().zip(&all_files).flat_map(|(input, all_files)| {
        all_files.iter().flat_map(Files::targets).map(|target| (input.as_path(), target))
    });
    let destinations = all_files.iter().flatten().flat_map(Files::destinations);
    let outputs: Vec<_> = destinations.flat_map(|to| to.outputs(false)).collect();
    let session = Session::new(options, &Vec::from_iter(targets), &outputs)?;
    let jobs = all_files[0].iter().flat_map(Files::targets).count();
    Ok(session.each(jobs, |index, item| {
        let mut each = item.operations()?.into_iter().zip(&all_files[index]);
        each.try_for_each(|(operation, files)| carve(operation, &options.widths, files, item))
    }))
}
