//! The `composite` command.

use std::path::Path;

use anyhow::Result;
use frameseam::Format;

use crate::Usage;
use crate::args::CompositeArgs;
use crate::files::is_standard;
use crate::names::{Target, is_folder};
use crate::run::{Runner, create};

struct Plan {
    target: Target,
    format: Format,
    atlas: Option<Target>,
}

fn plan(args: &CompositeArgs, input: &Path) -> Result<Plan, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let width = args.options.given("width").map(crate::seamcarve::width_name).unwrap_or_default();
    let is_still =
        matches!(format, None | Some(Format::Png | Format::Jpeg | Format::Tiff | Format::Bmp));
    let folder = Target::new(out, input, &width).path;
    let target = if !is_folder(out) {
        Target::new(out, input, &width)
    } else if is_still && !args.sheet && (args.common.inputs.len() == 1 || folder != *out) {
        let name =
            Target::in_folder(Path::new(""), Path::new("%04d"), "", format.or(Some(Format::Png)))
                .path;
        Target::new(&out.join(name), input, &width)
    } else {
        Target::in_folder(&folder, input, "", format.or(args.sheet.then_some(Format::Png)))
    };
    if args.sheet && target.is_numbered() {
        return Err(Usage("a sheet is one file, so its name cannot hold a frame number".into()));
    }
    let beside = || Target::plain(target.path.with_extension("json"), target.make_folders);
    let atlas = args.atlas.as_ref().map(|pattern| Target::new(pattern, input, &width));
    let atlas = atlas.or_else(|| (args.sheet && !is_standard(&target.path)).then(beside));
    Ok(Plan { format: target.format(format)?, target, atlas })
}

pub fn run(args: &CompositeArgs) -> Result<bool> {
    let inputs = &args.common.inputs;
    let plans: Vec<Plan> =
        inputs.iter().map(|input| plan(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs.iter().zip(&plans).flat_map(|(input, plan)| {
        [&plan.target].into_iter().chain(&plan.atlas).map(|target| (input.as_path(), target))
    });
    let runner = Runner::new(&args.common, &outputs.collect::<Vec<_>>(), &[])?;
    Ok(runner.each(1, |index, item| {
        let Plan { target, format, atlas } = &plans[index];
        let options = args.options.0.clone();
        if !args.sheet {
            return item.write(options, target, *format);
        }
        let made = item.run(options, |job, outputs| {
            Ok(job.sheet(args.layout.0, runner.encoding(*format), create(outputs, target)?)?)
        })?;
        let image = target.path.file_name().unwrap_or_default().to_string_lossy();
        atlas
            .as_ref()
            .map_or(Ok(()), |atlas| item.save(atlas, made.value.to_json(&image).as_bytes()))
    }))
}
