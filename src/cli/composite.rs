//! The `composite` command.

use std::path::Path;

use anyhow::Result;
use frameseam::{Composite, Format};

use crate::Usage;
use crate::args::CompositeArgs;
use crate::files::is_standard;
use crate::importance;
use crate::item::Item;
use crate::names::{Destination, Target, is_folder};
use crate::run::Runner;

/// One input's outputs, for each aspect ratio.
struct Plan {
    result: Destination,
    atlas: Option<Target>,
}

fn plan(args: &CompositeArgs, input: &Path) -> Result<Plan, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let is_still =
        matches!(format, None | Some(Format::Png | Format::Jpeg | Format::Tiff | Format::Bmp));
    let given = Target::new(out, input);
    let has_folder_alone = args.common.inputs.len() == 1 || given.is_pattern();
    let target = if !is_folder(out) {
        given
    } else if args.options.all.len() > 1 && !given.awaits_size() {
        let format = format.or(args.sheet.then_some(Format::Png));
        Target::in_folder(out, input, "{name}-{width}x{height}", format)
    } else if is_still && !args.sheet && has_folder_alone {
        Target::in_folder(out, input, "%04d", format.or(Some(Format::Png)))
    } else {
        Target::in_folder(out, input, "{name}", format.or(args.sheet.then_some(Format::Png)))
    };
    if args.sheet && target.is_numbered() {
        return Err(Usage("a sheet is one file, so its name cannot hold a frame number".into()));
    }
    let atlas = args.atlas.as_ref().map(|pattern| Target::new(pattern, input));
    let beside = args.sheet && !is_standard(&target.path());
    let atlas = atlas.or_else(|| beside.then(|| target.with_extension("json")));
    Ok(Plan { result: Destination::new(target, format, args.common.save_uv.as_deref())?, atlas })
}

fn write(args: &CompositeArgs, options: Composite, plan: &Plan, item: &mut Item<'_>) -> Result<()> {
    let Plan { result, atlas } = plan;
    if !args.sheet {
        return item.write(options, result);
    }
    let encoding = args.common.encoding.0.format(result.format);
    let made =
        item.write_with(options, result, |job, out| job.sheet(args.layout.0, encoding, out))?;
    let sheet = result.target.sized(made.width, made.height).path();
    let json = made.value.to_json(&sheet.file_name().unwrap_or_default().to_string_lossy());
    atlas.as_ref().map_or(Ok(()), |atlas| item.save(atlas, &made, json.as_bytes()))
}

pub fn run(args: &CompositeArgs) -> Result<bool> {
    let has = |option: &str| args.options.first.given(option).is_some();
    Usage::check_sides(has("aspect"), has("width"), has("height"))?;
    let inputs = &args.common.inputs;
    let each = &args.options.all;
    let plans: Vec<Plan> =
        inputs.iter().map(|input| plan(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs.iter().zip(&plans).flat_map(|(input, plan)| {
        let targets = each.iter().flat_map(|_| plan.result.targets().chain(&plan.atlas));
        targets.map(|target| (input.as_path(), target))
    });
    let runner = Runner::new(&args.common, &outputs.collect::<Vec<_>>(), &[], &args.importance)?;
    let formats = plans.iter().map(|plan| plan.result.format);
    args.common.encoding.warn_of_idle(formats, &["background"]);
    let given = importance::given(&args.importance, &args.common)?;
    let is_smart = args.options.first.given("gravity").as_deref() == Some("smart");
    importance::fetch_model(
        &args.importance,
        args.options.first.given("subjects").filter(|_| is_smart),
    )?;
    let shares_analysis = is_smart && each.len() > 1 && given.is_none();
    Ok(runner.each(each.len(), |index, item| {
        let importance =
            if shares_analysis { Some(item.importance(each[0].clone())?) } else { given.clone() };
        each.iter().try_for_each(|options| {
            let options = importance.iter().fold(options.clone(), Composite::importance);
            write(args, options, &plans[index], item)
        })
    }))
}
