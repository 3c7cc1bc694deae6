//! The `composite` command.

use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::Result;
use frameseam::{Composite, Format};

use crate::Usage;
use crate::args::CompositeArgs;
use crate::importance;
use crate::item::Item;
use crate::names::{Destination, Kind, Target, is_folder};
use crate::place::{self, Place};
use crate::run::Runner;

/// One input's outputs, for each aspect ratio.
struct Plan {
    result: Destination,
    atlas: Option<Target>,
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
    let target = if !is_folder(out) {
        given
    } else if args.options.all.len() > 1 && !given.awaits_size() {
        let format = format.or(args.sheet.then_some(Kind::PNG));
        Target::in_folder(out, input, "{name}-{width}x{height}", format)
    } else if is_still && !args.sheet && has_folder_alone {
        Target::in_folder(out, input, "%04d", format.or(Some(Kind::PNG)))
    } else {
        Target::in_folder(out, input, "{name}", format.or(args.sheet.then_some(Kind::PNG)))
    };
    if args.sheet && target.is_numbered() {
        return Err(Usage("a sheet is one file, so its name cannot hold a frame number".into()));
    }
    let atlas = args.atlas.as_ref().map(|pattern| Target::new(pattern, input));
    let beside =
        args.sheet && !Place::of_output(&target.path()).is_ok_and(|place| place.is_stream());
    let atlas = atlas.or_else(|| beside.then(|| target.with_extension("json")));
    Ok(Plan { result: Destination::new(target, format, args.common.save_uv.as_deref())?, atlas })
}

fn write(args: &CompositeArgs, options: Composite, plan: &Plan, item: &mut Item<'_>) -> Result<()> {
    let Plan { result, atlas } = plan;
    if !args.sheet {
        return item.write(options, result);
    }
    let encoding = item.encoding(result);
    let made =
        item.write_with(options, result, |job, out| job.sheet(args.layout.0, encoding, out))?;
    let Some(atlas) = atlas else { return Ok(()) };
    let [sheet_path, atlas_path] =
        [&result.target, atlas].map(|target| target.sized(made.width, made.height).frame(0));
    let image = image_path(&sheet_path, &atlas_path)?;
    if image.to_str().is_none() {
        item.warn(
            "the sheet's name is not UTF-8, so the atlas, which is JSON, cannot give it exactly",
        );
    }
    let json = made.value.to_json(&image.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
    item.save(atlas, &made, json.as_bytes())
}

/// The way to a sheet from its atlas's folder. For an atlas that is a stream, that is this folder.
fn image_path(sheet: &Path, atlas: &Path) -> io::Result<PathBuf> {
    let folder = |file: &Path| place::resolve(&Path::new(".").join(file).with_file_name(""));
    let name = sheet.file_name().unwrap_or_default();
    if Place::of_output(sheet)?.is_stream() {
        return Ok(name.into());
    }
    let from =
        if Place::of_output(atlas)?.is_stream() { folder("-".as_ref()) } else { folder(atlas) };
    Ok(place::relative(&folder(sheet)?.join(name), &from?))
}

pub fn run(args: &CompositeArgs) -> Result<bool> {
    let has = |option: &str| args.options.first.given(option).is_some();
    Usage::check_sides(has("aspect"), has("width"), has("height"))?;
    let inputs = args.common.items();
    let each = &args.options.all;
    let plans: Vec<Plan> =
        inputs.iter().map(|input| plan(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs.iter().zip(&plans).flat_map(|(input, plan)| {
        let targets = each.iter().flat_map(|_| plan.result.targets().chain(&plan.atlas));
        targets.map(|target| (input.as_path(), target))
    });
    let runner = Runner::new(&args.common, &outputs.collect::<Vec<_>>(), &[], &args.importance)?;
    let kinds: Vec<Kind> = plans.iter().map(|plan| plan.result.kind).collect();
    runner.check_flags(
        &kinds,
        args.sheet || plans[0].result.target.is_numbered(),
        &["background"],
    )?;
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
