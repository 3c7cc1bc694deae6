//! The `seamcarve` command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameseam::{Area, Backend, Engine, Format, Length, Mask, SeamMap, Seamcarve, View};

use crate::Usage;
use crate::args::SeamcarveArgs;
use crate::files;
use crate::input::Input;
use crate::names::{Target, is_folder};
use crate::run::{Item, Runner};

/// One input's outputs.
struct Plan {
    /// One for each width.
    results: Vec<(Target, Format)>,
    views: Vec<(View, Target, Format)>,
    map: Option<Target>,
}

impl Plan {
    fn targets(&self) -> impl Iterator<Item = &Target> {
        let results = self.results.iter().map(|(target, _)| target);
        results.chain(self.views.iter().map(|(_, target, _)| target)).chain(&self.map)
    }
}

/// What `{width}` becomes.
pub fn width_name(width: Length) -> String {
    match width {
        Length::Pixels(pixels) => pixels.to_string(),
        Length::Percent(percent) => format!("{percent}pc"),
        _ => String::new(),
    }
}

fn plan(args: &SeamcarveArgs, input: &Path) -> Result<Plan, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let widths: Vec<Option<Length>> = if args.width.is_empty() {
        vec![None]
    } else {
        args.width.iter().copied().map(Some).collect()
    };
    let result = |&width: &Option<Length>| {
        let name = width.map(width_name).unwrap_or_default();
        let mut target = Target::new(out, input, &name);
        if is_folder(out) {
            target = Target::in_folder(
                &target.path,
                input,
                &if widths.len() > 1 { format!("-{name}") } else { String::new() },
                format,
            );
        }
        target.format(format).map(|format| (target, format))
    };
    let views = [
        (View::Energy, &args.save_energy),
        (View::Seams, &args.save_seams),
        (View::Carving, &args.save_animation),
    ];
    let views = views.into_iter().filter_map(|(view, pattern)| {
        let target = Target::new(pattern.as_ref()?, input, "");
        Some(target.format(None).map(|format| (view, target, format)))
    });
    Ok(Plan {
        results: widths.iter().map(result).collect::<Result<_, _>>()?,
        views: views.collect::<Result<_, _>>()?,
        map: args.save_map.as_ref().map(|pattern| Target::new(pattern, input, "")),
    })
}

fn options(args: &SeamcarveArgs) -> Result<Seamcarve> {
    let limits = args.common.limits.limits();
    let reader = Engine::builder().backend(Backend::Cpu).limits(limits).build()?;
    let mask = |given: &Path| -> Result<Mask> {
        if let Some(area) =
            given.to_str().and_then(|text| text.parse::<Area>().ok()).filter(|_| !given.exists())
        {
            return Ok(area.into());
        }
        let first =
            |mut file: Input| Ok(Mask::from(&file.job(&reader)?.range(..1).frames()?.value[0]));
        Input::open(given, 1)
            .and_then(first)
            .with_context(|| format!("the mask {}", given.display()))
    };
    let mut options = args.options.0.clone();
    if let [width] = args.width[..] {
        options = options.width(width);
    }
    for given in &args.protect {
        options = if given.as_os_str() == "auto" {
            options.protect_auto(true)
        } else {
            options.protect(mask(given)?)
        };
    }
    for given in &args.remove {
        options = options.remove(mask(given)?);
    }
    if let Some(path) = &args.use_map {
        let map = Input::open(path, 1)
            .and_then(|file| file.read(limits.input_bytes))
            .and_then(|file| Ok(SeamMap::from_png(&file, &limits)?));
        options = options.reuse(&map.with_context(|| files::label(path))?);
    }
    Ok(options)
}

fn carve(
    args: &SeamcarveArgs,
    options: &Seamcarve,
    plan: &Plan,
    item: &mut Item<'_>,
) -> Result<()> {
    let (mut each, furthest, map) = if args.width.len() > 1 {
        let widths = item.run(options.clone(), |job, _| Ok(job.widths(args.width.clone())?))?.value;
        (widths.each, widths.furthest, widths.map)
    } else {
        (vec![options.clone()], options.clone(), None)
    };
    for (view, target, format) in &plan.views {
        item.write(furthest.clone().view(*view), target, *format)?;
    }
    if let Some(target) = &plan.map {
        let map = match map {
            Some(map) => map,
            None => item.run(furthest.clone(), |job, _| Ok(job.seam_map()?))?.value,
        };
        item.save(target, &map.to_png()?)?;
        if each.len() == 1 && args.remove.is_empty() {
            each = vec![furthest.reuse(&map)];
        }
    }
    for (options, (target, format)) in each.into_iter().zip(&plan.results) {
        item.write(options, target, *format)?;
    }
    Ok(())
}

pub fn run(args: &SeamcarveArgs) -> Result<bool> {
    let has = |option: &str| args.options.given::<String>(option).is_some();
    if has("aspect") && has("height") && !args.width.is_empty() {
        return Err(Usage("--aspect goes with --width or --height, not with both".into()).into());
    }
    let inputs = &args.common.inputs;
    let plans: Vec<Plan> =
        inputs.iter().map(|input| plan(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs
        .iter()
        .zip(&plans)
        .flat_map(|(input, plan)| plan.targets().map(|target| (input.as_path(), target)));
    let others: Vec<&Path> = args
        .protect
        .iter()
        .chain(&args.remove)
        .chain(&args.use_map)
        .map(PathBuf::as_path)
        .collect();
    let runner = Runner::new(&args.common, &outputs.collect::<Vec<_>>(), &others)?;
    let options = options(args)?;
    let jobs = plans[0].targets().count();
    Ok(runner.each(jobs, |index, item| carve(args, &options, &plans[index], item)))
}
