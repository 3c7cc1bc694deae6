//! The `seamcarve` command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameseam::{Area, Length, Mask, SeamMap, Seamcarve, View};

use crate::Usage;
use crate::args::SeamcarveArgs;
use crate::importance;
use crate::input::{Input, Terms, read_first_frame};
use crate::item::Item;
use crate::names::{Destination, Kind, Target, is_folder};
use crate::place::label;
use crate::run::Runner;

/// One input's outputs at one aspect ratio.
struct Plan {
    /// One for each width.
    results: Vec<Destination>,
    views: Vec<(View, Destination)>,
    map: Option<Target>,
}

impl Plan {
    fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.results.iter().chain(self.views.iter().map(|(_, to)| to))
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.destinations().flat_map(Destination::targets).chain(&self.map)
    }
}

/// Whether a value of `--protect` stands for faces and subjects.
fn is_auto(given: &Path) -> bool {
    given.as_os_str().eq_ignore_ascii_case("auto")
}

/// What tells a width's file from the others in a folder.
fn width_name(width: Length) -> String {
    match width {
        Length::Pixels(pixels) => pixels.to_string(),
        Length::Percent(percent) => format!("{percent}pc"),
        _ => String::new(),
    }
}

/// A plan for each ratio. Views and the map are of the first.
fn plans(args: &SeamcarveArgs, input: &Path) -> Result<Vec<Plan>, Usage> {
    let out = &args.common.output;
    let format = args.common.format;
    let widths: Vec<Option<Length>> = if args.width.is_empty() {
        vec![None]
    } else {
        args.width.iter().copied().map(Some).collect()
    };
    let result = |&width: &Option<Length>| {
        let name = match width {
            _ if args.options.all.len() > 1 => "{name}-{width}x{height}".into(),
            Some(width) if widths.len() > 1 => format!("{{name}}-{}", width_name(width)),
            _ => "{name}".into(),
        };
        let target = match is_folder(out) {
            true => args.common.folder(format).file(input, &name),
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
    let first = Plan {
        results: results()?,
        views: views.collect::<Result<_, _>>()?,
        map: args.save_map.as_ref().map(|pattern| Target::new(pattern, input)),
    };
    let others = args.options.all[1..]
        .iter()
        .map(|_| Ok(Plan { results: results()?, views: Vec::new(), map: None }));
    [Ok(first)].into_iter().chain(others).collect()
}

/// The options for each aspect ratio, with those that the program has its own flags for.
fn options(args: &SeamcarveArgs) -> Result<Vec<Seamcarve>> {
    let mask = |given: &Path| -> Result<Mask> {
        if let Some(area) =
            given.to_str().and_then(|text| text.parse::<Area>().ok()).filter(|_| !given.exists())
        {
            return Ok(area.into());
        }
        let frames = read_first_frame(given, &args.common, |job| job.frames());
        Ok(Mask::from(&frames.with_context(|| format!("the mask {}", given.display()))?[0]))
    };
    let mut each = args.options.all.clone();
    let mut change = |change: &dyn Fn(Seamcarve) -> Seamcarve| {
        each = each.drain(..).map(change).collect();
    };
    if let [width] = args.width[..] {
        change(&|options| options.width(width));
    }
    if let Some(given) = importance::given(&args.importance, &args.common)? {
        change(&|options| options.importance(&given));
    }
    for given in &args.protect {
        if is_auto(given) {
            change(&|options| options.protect_auto(true));
        } else {
            let mask = mask(given)?;
            change(&|options| options.protect(mask.clone()));
        }
    }
    for given in &args.remove {
        let mask = mask(given)?;
        change(&|options| options.remove(mask.clone()));
    }
    if let Some(path) = &args.use_map {
        let map = Input::open(path, 1, Terms::of(&args.common))
            .and_then(Input::read)
            .and_then(|file| Ok(SeamMap::from_png(&file, &args.common.limits.limits())?))
            .with_context(|| label(path))?;
        change(&|options| options.reuse(&map));
    }
    Ok(each)
}

fn carve(
    args: &SeamcarveArgs,
    options: &Seamcarve,
    plan: &Plan,
    item: &mut Item<'_>,
) -> Result<()> {
    let (mut each, furthest, searched) = if args.width.len() > 1 {
        let searched = item.run(options.clone(), |job, _| Ok(job.widths(args.width.clone())?))?;
        (searched.value.each.clone(), searched.value.furthest.clone(), Some(searched))
    } else {
        (vec![options.clone()], options.clone(), None)
    };
    for (view, to) in &plan.views {
        item.write(furthest.clone().view(*view), to)?;
    }
    if let Some(target) = &plan.map {
        if let Some(searched) = &searched
            && let Some(map) = &searched.value.map
        {
            item.save_map(target, searched, map)?;
        } else {
            let map = item.run(furthest.clone(), |job, _| Ok(job.seam_map()?))?;
            item.save_map(target, &map, &map.value)?;
            if each.len() == 1 && args.remove.is_empty() {
                each = vec![furthest.reuse(&map.value)];
            }
        }
    }
    for (options, to) in each.into_iter().zip(&plan.results) {
        item.write(options, to)?;
    }
    Ok(())
}

pub fn run(args: &SeamcarveArgs) -> Result<bool> {
    let has = |option: &str| args.options.first.given(option).is_some();
    Usage::check_sides(has("aspect"), !args.width.is_empty(), has("height"))?;
    let inputs = args.common.items();
    let plans: Vec<Vec<Plan>> =
        inputs.iter().map(|input| plans(args, input)).collect::<Result<_, _>>()?;
    let outputs = inputs.iter().zip(&plans).flat_map(|(input, plans)| {
        plans.iter().flat_map(Plan::targets).map(|target| (input.as_path(), target))
    });
    let others: Vec<&Path> = args
        .protect
        .iter()
        .chain(&args.remove)
        .chain(&args.use_map)
        .map(PathBuf::as_path)
        .collect();
    let runner =
        Runner::new(&args.common, &outputs.collect::<Vec<_>>(), &others, &args.importance)?;
    let destinations = || plans.iter().flatten().flat_map(Plan::destinations);
    let kinds: Vec<Kind> = destinations().flat_map(Destination::possible_kinds).collect();
    runner.check_flags(&kinds, destinations().all(|to| to.target.is_numbered()), &[]);
    let each = options(args)?;
    let is_smart = args.options.first.given("method").as_deref() == Some("smart");
    let looks = is_smart || args.protect.iter().any(|given| is_auto(given));
    importance::fetch_model(
        &args.importance,
        args.options.first.given("subjects").filter(|_| looks),
    )?;
    let is_several = each.len() > 1 || args.width.len() > 1;
    // A removal changes the picture before it is analysed.
    let follows = args.options.first.given("temporal").as_deref() == Some("follow");
    let shares_analysis = is_smart && is_several && args.remove.is_empty() && !follows;
    let jobs = plans[0].iter().flat_map(Plan::targets).count();
    Ok(runner.each(jobs, |index, item| {
        let first = args.width.iter().copied().take(1).fold(each[0].clone(), Seamcarve::width);
        let importance = shares_analysis.then(|| item.importance(first)).transpose()?;
        each.iter().zip(&plans[index]).try_for_each(|(options, plan)| {
            let options = importance.iter().fold(options.clone(), Seamcarve::importance);
            carve(args, &options, plan, item)
        })
    }))
}
