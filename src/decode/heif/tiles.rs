//! Has a picture's tiles decoded: by the backend if it can, and otherwise on the host.

use std::borrow::Cow;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::item::{Coding, Item, wrong_size};
use super::{av1, context, hevc};
use crate::backend::hevc::{ChromaFormat, CodedPicture};
use crate::backend::{Mosaic, PlaneReading, Planes};
use crate::decode::Bytes;
use crate::decode::still::on_host;
use crate::pixels::Depth;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

/// Its one upright frame, at `depth`.
pub(in crate::decode) fn load<B: PlaneReading>(
    backend: &B,
    file: &Bytes<'_>,
    id: u32,
    depth: Depth,
) -> Result<B::Frames> {
    let runtime = backend.runtime();
    let context = context(file)?;
    let item = Item::open(&context, id)?;
    let alpha = item.alpha()?;
    let how = item.painting(alpha.as_ref())?;

    // Each of these lists has the colour first, and then any alpha.
    let by_backend = |item: &Item<'_>| backend.stage("decode", || on_backend(backend, item));
    let done: Vec<_> = [&item].into_iter().chain(&alpha).map(by_backend).collect::<Result<_>>()?;
    let are_left: Vec<bool> = done.iter().map(Option::is_none).collect();
    let mut rest = Vec::new().into_iter();
    if are_left.contains(&true) {
        let decode =
            move |file: &[u8], detached: &Runtime<'_>| decode_rest(file, id, &are_left, detached);
        rest = on_host(file, item.size.pixels(), runtime, decode)?.into_iter();
    }
    let mut upload = || {
        let (planes, damage) =
            rest.next().ok_or_else(|| Error::internal("a picture was not decoded"))?;
        damage.map_or(Ok(()), |damage| runtime.report.damaged(damage))?;
        backend.stage("upload", || backend.upload_planes(planes))
    };
    let all: Vec<_> =
        done.into_iter().map(|done| done.map_or_else(&mut upload, Ok)).collect::<Result<_>>()?;
    backend.stage("convert", || backend.paint(&all[0], all.get(1), &how, depth))
}

fn on_backend<B: PlaneReading>(backend: &B, item: &Item<'_>) -> Result<Option<B::Planes>> {
    if item.is_av1 || !cfg!(feature = "heic") {
        return Ok(None);
    }
    backend.decode_hevc(&item.mosaic()?, &|tile| {
        let coded = item.coded(tile).ok()?;
        // Data that lies in several pieces is rare.
        let Cow::Borrowed(data) = coded.data else { return None };
        CodedPicture::parse(coded.settings.payload, data).ok()
    })
}

/// Planes, and what was wrong with them.
type Decoded = (Planes, Option<String>);

fn decode_rest(
    file: &[u8],
    id: u32,
    are_left: &[bool],
    detached: &Runtime<'_>,
) -> Result<Vec<Decoded>> {
    let context = context(file)?;
    let item = Item::open(&context, id)?;
    let alpha = item.alpha()?;
    let all = [&item].into_iter().chain(&alpha).zip(are_left);
    let left: Vec<&Item<'_>> = all.filter_map(|(item, is_left)| is_left.then_some(item)).collect();
    detached.workers.parallel(|| left.into_par_iter().map(|item| decode(item, detached)).collect())
}

/// What became of a tile. One that is lost stays grey.
enum Outcome {
    Sound,
    Damaged(Error),
    Lost(Error),
}

/// Decodes the tiles side by side. It fails only if all are lost.
fn decode(item: &Item<'_>, detached: &Runtime<'_>) -> Result<Decoded> {
    let first = item.coding()?;
    let mosaic = item.mosaic()?;
    let planes = Mutex::new(Planes::grey(mosaic.format));
    let outcome = |tile: usize| match decode_tile(item, &first, &mosaic, tile, &planes, detached) {
        Err(cause) if cause.kind() == ErrorKind::BadInput => Ok(Outcome::Lost(cause)),
        outcome => outcome,
    };
    let outcomes: Vec<_> =
        (0..mosaic.tiles()).into_par_iter().map(outcome).collect::<Result<_>>()?;
    let are_all_lost = outcomes.iter().all(|outcome| matches!(outcome, Outcome::Lost(_)));
    let fault = outcomes.into_iter().enumerate().find_map(|(tile, outcome)| match outcome {
        Outcome::Sound => None,
        Outcome::Damaged(cause) | Outcome::Lost(cause) if mosaic.tiles() == 1 => Some(cause),
        Outcome::Damaged(cause) | Outcome::Lost(cause) => Some(cause.about(format!("tile {tile}"))),
    });
    match fault {
        Some(cause) if are_all_lost => Err(cause.about("cannot decode the picture")),
        fault => Ok((planes.into_inner(), fault.map(|cause| cause.to_string()))),
    }
}

/// No tile may take more memory than the `first`, which has been checked.
fn decode_tile(
    item: &Item<'_>,
    first: &Coding,
    mosaic: &Mosaic,
    tile: usize,
    planes: &Mutex<Planes>,
    detached: &Runtime<'_>,
) -> Result<Outcome> {
    detached.stop.check()?;
    let coded = item.coded(tile)?;
    let own = item.coding_of(&coded)?;
    let is_larger = own.size.width > first.size.width || own.size.height > first.size.height;
    let has_more_planes = first.chroma == ChromaFormat::Grey && own.chroma != ChromaFormat::Grey;
    if is_larger || has_more_planes || own.pictures > first.pictures {
        return Err(wrong_size());
    }
    let place = mosaic.place(tile);
    let check = |format| if mosaic.takes(tile, format) { Ok(()) } else { Err(wrong_size()) };
    if item.is_av1 {
        let picture = av1::Decoder::new(coded.settings.payload, own.size)?.decode(&coded.data)?;
        check(picture.format())?;
        picture.paste(&mut planes.lock(), place);
        return Ok(Outcome::Sound);
    }
    let picture = hevc::decode(&coded, &detached.stop)?;
    check(picture.format)?;
    picture.paste(&mut planes.lock(), place);
    Ok(picture.damage.map_or(Outcome::Sound, Outcome::Damaged))
}
