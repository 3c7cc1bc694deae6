//! The `composite` command.

use std::path::Path;

use anyhow::Result;
use frameseam::{Composite, Format};

use crate::Usage;
use crate::args::CompositeArgs;
use crate::atlas::AtlasFile;
use crate::importance;
use crate::item::Item;
use crate::names::{Destination, Kind, Target, is_folder};
use crate::run::Runner;

/// One input's outputs, for each aspect ratio.
struct Plan {
    result: Destination,
    atlas: Option<AtlasFile>,
}

fn plan(args: &CompositeArgs, input: &Path) -> Result<Plan, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let is_still = matches!(
        format,
        None | Some(Kind::Own(Format::Png | Format::Jpeg | Format::Tiff | Format::Bmp))
    );
    let given = Target::new(out, input);
    let has_folder_alone = args.common.items().len() == 1 || given.has_fields();
    let folder = args.common.folder(format.or(args.sheet.then_some(Kind::PNG)));
    let target = if !is_folder(out) {
        given
    } else if args.options.all.len() > 1 && !given.awaits_size() {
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
    if args.sheet && matches!(result.kind, Kind::Video(_)) {
        return Err(Usage(format!("a sheet is a picture, so it cannot be {}", result.kind)));
    }
    Ok(Plan { result, atlas })
}

fn write(args: &CompositeArgs, options: Composite, plan: &Plan, item: &mut Item<'_>) -> Result<()> {
    let Plan { result, atlas } = plan;
    let encoding = match result.kind {
        Kind::Own(format) if args.sheet => item.encoding(format),
        _ => return item.write(options, result),
    };
    let made =
        item.write_with(options, result, |job, out| job.sheet(args.layout.0, encoding, out))?;
    atlas.as_ref().map_or(Ok(()), |atlas| atlas.save(&result.target, &made, item))
}

pub fn run(args: &CompositeArgs) -> Result<bool> {
    let has = |option: &str| args.options.first.given(option).is_some();
    Usage::check_sides(has("aspect"), has("width"), has("height"))?;
    let inputs = args.common.items();
    let each = &args.options.all;
    let plans: Vec<Plan> =
        inputs.iter().map(|input| plan(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs.iter().zip(&plans).flat_map(|(input, plan)| {
        let atlas = plan.atlas.as_ref().map(|atlas| &atlas.target);
        let targets = each.iter().flat_map(move |_| plan.result.targets().chain(atlas));
        targets.map(|target| (input.as_path(), target))
    });
    let runner = Runner::new(&args.common, &outputs.collect::<Vec<_>>(), &[], &args.importance)?;
    let kinds: Vec<Kind> = plans.iter().flat_map(|plan| plan.result.possible_kinds()).collect();
    runner.check_flags(&kinds, args.sheet || plans[0].result.target.is_numbered(), &["background"]);
    let given = importance::given(&args.importance, &args.common)?;
    let is_smart = args.options.first.given("gravity").as_deref() == Some("smart");
    importance::fetch_model(
        &args.importance,
        args.options.first.given("subjects").filter(|_| is_smart),
    )?;
    let follows = args.options.first.given("temporal").as_deref() == Some("follow");
    let shares_analysis = is_smart && each.len() > 1 && given.is_none() && !follows;
    Ok(runner.each(each.len(), |index, item| {
        let importance =
            if shares_analysis { Some(item.importance(each[0].clone())?) } else { given.clone() };
        each.iter().try_for_each(|options| {
            let options = importance.iter().fold(options.clone(), Composite::importance);
            write(args, options, &plans[index], item)
        })
    }))
}
