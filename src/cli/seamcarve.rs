//! The `seamcarve` command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameseam::{
    Area, Backend, Composite, Engine, Format, Length, Mask, SeamMap, Seamcarve, Temporal, View,
};

use crate::Usage;
use crate::args::SeamcarveArgs;
use crate::files;
use crate::names::{Target, is_folder};
use crate::run::{Item, Runner, with};

/// One input's outputs.
struct Plan {
    results: Vec<(Option<Length>, Target, Format)>,
    views: Vec<(View, Target, Format)>,
    map: Option<Target>,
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
    let (out, format) = (&args.common.output, args.common.format);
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
        target.format(format).map(|format| (width, target, format))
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
        let first = |file: Vec<u8>| {
            Ok(Mask::from(
                &reader.composite(&file, &Composite::new()).range(..1).frames()?.value[0],
            ))
        };
        files::read(given, &limits)
            .and_then(first)
            .with_context(|| format!("the mask {}", given.display()))
    };
    let mut options = Seamcarve::new()
        .method(args.method)
        .energy(args.energy)
        .temporal(args.temporal)
        .amount(args.amount);
    options = with(
        options.scale_first(args.scale_first).restore_size(args.restore_size),
        args.height,
        Seamcarve::height,
    );
    options = with(options, args.aspect, |options, (across, down)| options.aspect(across, down));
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
        let map =
            files::read(path, &limits).and_then(|file| Ok(SeamMap::from_png(&file, &limits)?));
        options = options.reuse(&map.with_context(|| files::label(path))?);
    }
    Ok(options)
}

fn carve<'a>(
    args: &SeamcarveArgs,
    engine: &Engine,
    options: &Seamcarve,
    plan: &Plan,
    item: &mut Item<'a>,
) -> Result<()> {
    let (bytes, info) = (item.bytes, engine.info(item.bytes)?);
    let widths: Vec<u32> =
        args.width.iter().map(|width| width.of(info.width)).collect::<Result<_, _>>()?;
    let fullest = with(
        options.clone(),
        widths.iter().copied().max_by_key(|width| width.abs_diff(info.width)),
        Seamcarve::width,
    );
    for (view, target, format) in &plan.views {
        item.write(engine.seamcarve(bytes, &fullest.clone().view(*view)), target, *format)?;
    }

    // The seams for the narrowest width hold those for every other.
    let plain = args.height.is_none()
        && args.aspect.is_none()
        && !args.scale_first
        && args.remove.is_empty()
        && args.amount > 0.0;
    let shared = args.temporal == Temporal::Shared || info.delays.len() == 1;
    let one_pass = plain
        && shared
        && widths.len() > 1
        && widths.iter().all(|&width| width <= info.width)
        && widths.iter().any(|&width| width < info.width);
    let mut options = options.clone();
    if one_pass || plan.map.is_some() {
        let map = item.run(engine.seamcarve(bytes, &fullest), |job, _| Ok(job.seam_map()?))?;
        if let Some(target) = &plan.map {
            item.save(target, &map.value.to_png()?)?;
        }
        if one_pass {
            options = options.reuse(&map.value);
        } else if plan.results.len() == 1 && args.remove.is_empty() {
            options = fullest.reuse(&map.value);
        }
    }
    for (width, target, format) in &plan.results {
        item.write(
            engine.seamcarve(bytes, &with(options.clone(), *width, Seamcarve::width)),
            target,
            *format,
        )?;
    }
    Ok(())
}

pub fn run(args: &SeamcarveArgs) -> Result<bool> {
    if args.aspect.is_some() && args.height.is_some() && !args.width.is_empty() {
        return Err(Usage("--aspect goes with --width or --height, not with both".into()).into());
    }
    let inputs = &args.common.inputs;
    let plans: Vec<Plan> =
        inputs.iter().map(|input| plan(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs.iter().zip(&plans).flat_map(|(input, plan)| {
        let targets = plan
            .results
            .iter()
            .map(|result| &result.1)
            .chain(plan.views.iter().map(|view| &view.1));
        targets.chain(&plan.map).map(|target| (input.as_path(), target))
    });
    let others: Vec<&Path> = args
        .protect
        .iter()
        .chain(&args.remove)
        .chain(&args.use_map)
        .map(PathBuf::as_path)
        .collect();
    let runner = Runner::new(&args.common, args.background, &outputs.collect::<Vec<_>>(), &others)?;
    let options = options(args)?;
    Ok(runner.each(|index, item| carve(args, &runner.engine, &options, &plans[index], item)))
}
