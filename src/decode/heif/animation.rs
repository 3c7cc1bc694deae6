//! Plays an animated AVIF: a track of colour, and perhaps one of alpha.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::item::{Coded, Coding, check_coded_size, wrong_size};
use super::painting::{Alpha, painting};
use super::placement::Placement;
use super::track::Track;
use super::{av1, describe, primary_metadata};
use crate::backend::params::{Painting, PlaneFormat};
use crate::backend::{Mosaic, Pixels, PlaneReading, Planes};
use crate::decode::listing::{no_frame, reserve_metadata};
use crate::decode::{Bytes, Listing, convert};
use crate::pixels::{Conversion, Depth, Selection, Shape, Space, Timeline};
use crate::runtime::{Error, ErrorKind, MIB, Need, Result, Runtime};
use crate::stream::{Boxed, Header, Picked};

/// The decoder keeps eight pictures to refer to, and works on two more. Each may have three planes of
/// 16 bits, and its motion vectors.
const DECODER_PIXEL_BYTES: u64 = 10 * 7;

fn colour_track(file: &[u8]) -> Option<Track<'_>> {
    Track::all(file).find(|track| track.link(b"auxl").is_none())
}

/// A file whose first brand is that of a still is shown as one, as libavif shows it.
pub(in crate::decode) fn is_animated(file: &[u8]) -> bool {
    super::is_heif(file)
        && file.get(8..12) != Some(b"avif")
        && colour_track(file).is_some_and(|track| track.count() > 0)
}

/// What it takes to decode one track.
struct Samples {
    settings: Vec<u8>,
    coding: Coding,
    format: PlaneFormat,
    places: Vec<Range<usize>>,
}

impl Samples {
    fn of(track: &Track<'_>, file: &[u8], runtime: &Runtime<'_>) -> Result<Self> {
        runtime.limits.check_input(track.size.times(track.count()))?;
        let places = track.samples(file.len(), runtime)?;
        let first = places.first().ok_or_else(|| no_frame(Some("it is cut off")))?;
        let settings = track.settings()?;
        runtime.memory.reserve((2 * settings.payload.len() + first.len()) as u64)?;
        let coding = av1::coding(&Coded { settings: &settings, data: file[first.clone()].into() })?;
        check_coded_size(coding.size, track.size, runtime)?;
        let signal = track.properties()?.nclx.unwrap_or(coding.signal);
        let format = PlaneFormat::new(track.size, coding.chroma, coding.bits);
        Ok(Self {
            settings: settings.payload.into(),
            coding: Coding { signal, ..coding },
            format,
            places,
        })
    }

    fn need(&self) -> Need {
        let data = self.places.iter().map(Range::len).fold(0, usize::max);
        let planes = 2 * self.format.bytes() as u64;
        Need::host(
            self.coding.padded().at(DECODER_PIXEL_BYTES)
                + planes
                + Coding::DATA_BYTES * data as u64,
        )
    }
}

#[derive(Clone)]
pub(crate) struct Sequence<'a> {
    file: Bytes<'a>,
    /// The colour, and then any alpha.
    tracks: Arc<Vec<Samples>>,
    how: Painting,
    /// Frames have 8 bits a channel. Deep ones in another space are made sRGB first, or they would band.
    deep_space: Option<Space>,
}

pub(in crate::decode) fn open<'a>(
    file: Bytes<'a>,
    runtime: &Runtime<'_>,
) -> Result<(Listing, Sequence<'a>)> {
    let colour = colour_track(&file).ok_or_else(|| Error::internal("an animation has no track"))?;
    let alpha =
        Track::all(&file).find(|it| it.link(b"auxl") == Some(colour.id) && it.may_be_alpha());
    let tracks =
        [&colour].into_iter().chain(&alpha).map(|track| Samples::of(track, &file, runtime));
    let tracks: Vec<Samples> = tracks.collect::<Result<_>>()?;
    let count = tracks.iter().map(|track| track.places.len()).fold(usize::MAX, usize::min);
    let mut timeline = Timeline { delays: Vec::new(), plays: colour.plays() };
    runtime.memory.grow(&mut timeline.delays, count)?;
    timeline.delays.extend(colour.delays().take(count));

    let properties = colour.properties()?;
    reserve_metadata(properties.icc.map_or(0, <[u8]>::len), 0, runtime)?;
    let placement = Placement::new(colour.size, &properties.transforms)?;
    let coding = &tracks[0].coding;
    let mut listing = Listing {
        timeline,
        depth: Depth::Eight,
        metadata: primary_metadata(&file, runtime)?,
        damage: (count < colour.count())
            .then(|| format!("the file is cut off before frame {count}")),
        ..describe("avif", coding, placement, properties.icc, alpha.is_some())
    };
    let is_converted = coding.bits > 8 && listing.color.space != Space::default();
    let deep_space = is_converted.then(|| std::mem::take(&mut listing.color.space));
    let alpha = tracks.get(1).map(|Samples { coding, .. }| Alpha {
        bits: coding.bits,
        range: coding.signal.range,
        is_premultiplied: colour.link(b"prem").is_some(),
    });
    let how = painting(coding, alpha, placement)?;
    Ok((listing, Sequence { file: file.clone(), tracks: Arc::new(tracks), how, deep_space }))
}

impl<'a> Sequence<'a> {
    pub(in crate::decode) fn need(&self, header: &Header) -> Need {
        /// A conversion's tables, for 16 bits.
        const TABLE_BYTES: u64 = 2 * MIB;
        let kept = Shape::still(self.how.kept.width(), self.how.kept.height());
        let mut painting = Need::frames(kept, Depth::Eight);
        if self.deep_space.is_some() {
            let deep =
                Need::frames(kept, Depth::Sixteen) + Need::frames(header.size, Depth::Sixteen) * 2;
            painting = deep + Need::host(TABLE_BYTES);
        }
        let decoding = self.tracks.iter().fold(Need::default(), |sum, track| sum + track.need());
        decoding + painting + header.frames_in_hand(1)
    }

    pub(in crate::decode) fn stream<B: PlaneReading + Pixels + 'a>(
        self,
        backend: Rc<B>,
        header: Header,
        selection: Selection,
    ) -> Boxed<'a, B> {
        let to_srgb = |space| Conversion::or_warn(space, Depth::Sixteen, backend.runtime());
        let conversion = self.deep_space.as_ref().and_then(to_srgb);
        let mut player = Player { sequence: self, readers: Vec::new(), frame: 0 };
        Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
            let frames =
                wanted.iter().map(|&frame| player.frame(&*backend, frame, conversion.as_ref()));
            backend.concatenate(frames.collect::<Result<_>>()?)
        }))
    }
}

/// One track's decoder, and the last picture that it gave.
struct Reader {
    decoder: av1::Decoder,
    picture: Option<av1::Picture>,
}

impl Reader {
    fn advance(&mut self, data: &[u8], format: PlaneFormat) -> Result<()> {
        let picture = self.decoder.decode(data)?;
        if !Mosaic::of_one(format).takes(0, picture.format()) {
            return Err(wrong_size());
        }
        self.picture = Some(picture);
        Ok(())
    }
}

struct Player<'a> {
    sequence: Sequence<'a>,
    /// For each track. There are none before the first frame.
    readers: Vec<Reader>,
    /// The next frame.
    frame: usize,
}

impl Player<'_> {
    /// If that frame has been passed, play starts again.
    fn frame<B: PlaneReading + Pixels>(
        &mut self,
        backend: &B,
        frame: usize,
        conversion: Option<&Conversion>,
    ) -> Result<B::Frames> {
        let runtime = backend.runtime();
        if frame < self.frame || self.readers.is_empty() {
            self.frame = 0;
            self.readers.clear();
            for track in self.sequence.tracks.iter() {
                let decoder = av1::Decoder::new(&track.settings, track.coding.size)?;
                self.readers.push(Reader { decoder, picture: None });
            }
        }
        while self.frame <= frame {
            runtime.stage("decode", || self.advance(runtime))?;
        }
        let upload = |(reader, track): (&Reader, &Samples)| {
            let mut planes = Planes::grey(track.format);
            reader
                .picture
                .iter()
                .for_each(|picture| picture.paste(&mut planes, track.format.size().rect()));
            backend.stage("upload", || backend.upload_planes(planes))
        };
        let all: Vec<_> = self
            .readers
            .iter()
            .zip(self.sequence.tracks.iter())
            .map(upload)
            .collect::<Result<_>>()?;
        let depth = if conversion.is_some() { Depth::Sixteen } else { Depth::Eight };
        let painted = backend
            .stage("convert", || backend.paint(&all[0], all.get(1), &self.sequence.how, depth))?;
        backend.narrow(&convert(backend, painted, conversion)?)
    }

    /// Decodes the next frame. One that cannot be decoded leaves the last picture as it is.
    fn advance(&mut self, runtime: &Runtime<'_>) -> Result<()> {
        let frame = self.frame;
        self.frame += 1;
        for (mut reader, track) in
            std::mem::take(&mut self.readers).into_iter().zip(self.sequence.tracks.iter())
        {
            let data = self.sequence.file[track.places[frame].clone()].to_vec();
            let format = track.format;
            let (outcome, reader) =
                runtime.workers.abandonable(track.coding.size.pixels(), move || {
                    Ok((reader.advance(&data, format), reader))
                })?;
            self.readers.push(reader);
            match outcome {
                Err(cause) if cause.kind() != ErrorKind::BadInput => return Err(cause),
                Err(cause) if frame == 0 => {
                    return Err(cause.about("cannot decode the first frame"));
                }
                Err(cause) => runtime.report.damaged(format!("frame {frame}: {cause}"))?,
                Ok(()) => {}
            }
        }
        Ok(())
    }
}
