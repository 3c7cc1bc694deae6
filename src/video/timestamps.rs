//! When each of a video's frames is shown, by its container. Nothing is decoded for this.

use std::io::{BufRead, BufReader, PipeReader};
use std::process::Command;

use super::Container;
use super::probe::{self, Probe, Stream};
use super::process::{self, Process};
use crate::pixels::{Delay, Rate, Selection, Shape};
use crate::runtime::{Error, Result, Runtime};

/// Codecs store a frame no further than this many frames from its place in time.
pub(super) const MAX_REORDERING: usize = 16;
/// A picture that starts within this many seconds of its file starts the time. Sound often has
/// such a lead, which its codec needs. After a longer one, the first frame fills the gap.
const MAX_SOUND_LEAD: f64 = 0.1;
/// Matroska rounds times to milliseconds. This is that, in seconds, with a little to spare.
const ROUNDING: f64 = 0.00101;
/// A track's nominal rate is believed if its frames mostly come within this share of it.
const NOMINAL_TOLERANCE: f64 = 0.06;

/// A frame, as its container lists it. Times are in the track's ticks.
#[derive(Clone, Copy)]
pub(super) struct Packet {
    pub time: i64,
    pub is_key: bool,
}

/// The packets that were read, in the order that they are shown.
struct Packets {
    all: Vec<Packet>,
    /// Whether they go on to the file's end.
    is_whole: bool,
    /// When the last one ends. A reordered track's durations belong to other frames, so it has none.
    end: Option<i64>,
    /// The number of the first that lies well before those stored ahead of it.
    goes_back_at: Option<usize>,
}

pub(super) struct Timestamps {
    /// There may be more than there are delays.
    pub packets: Vec<Packet>,
    /// Of the frames up to the end of the selection.
    pub delays: Vec<Delay>,
    pub rate: Rate,
    /// The seconds in one tick, as a fraction.
    pub time_base: (u32, u32),
    /// The file's time at which the first frame is first shown, in seconds.
    pub origin: f64,
    pub damage: Option<String>,
}

/// ffprobe, while it lists a track's packets.
pub(super) struct Lister {
    process: Process,
    lines: PipeReader,
}

impl Lister {
    /// `command` runs ffprobe on the file.
    pub fn start(mut command: Command) -> Result<Self> {
        let (lines, its_end) = process::pipe()?;
        command.args(["-nofind_stream_info", "-select_streams", "V:0", "-of", "csv=p=0"]);
        command.args(["-show_entries", "packet=pts,dts,duration,flags"]).stdout(its_end);
        Ok(Self { process: Process::start(command)?, lines })
    }

    /// Reads only as far as `selection` reaches, and refuses more frames of `size` than the limits admit.
    pub fn finish(
        self,
        probe: &Probe,
        container: Container,
        selection: Selection,
        size: Shape,
        runtime: &Runtime<'_>,
    ) -> Result<Timestamps> {
        let Self { mut process, lines } = self;
        let track = probe.picture()?;
        let time_base = probe::fraction(&track.time_base);
        let time_base =
            time_base.ok_or_else(|| Error::input("its video track has no time scale"))?;
        let tick = f64::from(time_base.0) / f64::from(time_base.1);

        let detached = runtime.detached();
        let limits = runtime.limits.for_video();
        let admit = move |count: usize| limits.check_input(size.times(count));
        let read = move || read_packets(lines, selection, tick, admit, &detached);
        let packets = runtime.workers.abandonable_wait(read)?;
        let is_damaged = packets.is_whole && process.finish(runtime)?.of_reading()?.is_some();
        let (Some(first), Some(last)) = (packets.all.first(), packets.all.last()) else {
            let cause = process.errors().map(|errors| format!(": {errors}")).unwrap_or_default();
            return Err(Error::input(format!("the video has no frame{cause}")));
        };

        let first = first.time as f64 * tick;
        let start = probe::seconds(&probe.format.start_time).unwrap_or(first);
        let origin = if first - start > MAX_SOUND_LEAD { start } else { first };

        let last = last.time as f64 * tick;
        let mut ends = Vec::new();
        // A file that is cut off still declares its whole length.
        if packets.is_whole && !is_damaged {
            ends.extend(declared_ends(probe, track, container, last));
        }
        // Matroska's packets mostly have only the track's usual duration.
        if container != Container::WebM {
            ends.extend(packets.end.map(|end| end as f64 * tick));
        }
        ends.retain(|&end| end > last + tick.min(ROUNDING));
        let last_delay = ends.into_iter().reduce(f64::min).map(|end| end - last);

        // The list is copied as the job picks and retimes frames.
        const BYTES_A_FRAME: u64 = 6 * size_of::<Delay>() as u64;
        runtime.memory.reserve(BYTES_A_FRAME * packets.all.len() as u64)?;
        let (rate, mut delays) = delays(&packets.all, last_delay, tick, track);
        delays[0] = Delay::sum([delays[0], delay_of(first - origin)]);
        delays.truncate(selection.among(&delays)?.frames.end);
        let damage = packets
            .goes_back_at
            .map(|frame| format!("its timestamps go back at frame {frame}, so frames are lost"));
        Ok(Timestamps { packets: packets.all, delays, rate, time_base, origin, damage })
    }
}

fn delay_of(seconds: f64) -> Delay {
    Delay::from_nanos((seconds * 1e9).round() as u128)
}

/// Each line is like `3003,1001,1001,K_`. `admit` fails for a number of frames that is too large.
fn read_packets(
    lines: PipeReader,
    selection: Selection,
    tick: f64,
    admit: impl Fn(usize) -> Result<()>,
    runtime: &Runtime<'_>,
) -> Result<Packets> {
    /// The packets that are read past the selection's end, so that none within it is missed.
    const MARGIN: usize = 2 * MAX_REORDERING + 2;
    let mut packets = Packets { all: Vec::new(), is_whole: true, end: None, goes_back_at: None };
    let mut is_reordered = false;
    // The frames from the start of the selection's interval on, and from its end on.
    let mut started = 0;
    let mut ended = 0;
    for line in BufReader::new(lines).lines() {
        let line = line.map_err(|error| Error::io("cannot read the list of frames", error))?;
        let [shown, decoded, duration, flags, ..] = line.split(',').collect::<Vec<_>>()[..] else {
            continue;
        };
        // An edit list hides the frames that are marked for discarding.
        let time = shown.parse::<i64>().or_else(|_| decoded.parse());
        let Some(time) = time.ok().filter(|_| !flags.contains('D')) else { continue };
        is_reordered |= packets.all.last().is_some_and(|last| last.time > time);
        let long_before = packets.all.len().checked_sub(MARGIN);
        if long_before.is_some_and(|earlier| packets.all[earlier].time > time) {
            packets.goes_back_at.get_or_insert(packets.all.len());
        }
        packets.end = duration.parse().ok().and_then(|duration| time.checked_add(duration));
        runtime.memory.push(&mut packets.all, Packet { time, is_key: flags.contains('K') })?;

        let since_first = ((time as f64 - packets.all[0].time as f64) * tick * 1e9) as u128;
        started += usize::from(since_first >= selection.interval.start);
        ended += usize::from(since_first >= selection.interval.end);
        if started > selection.end.saturating_add(MARGIN) || ended > MARGIN {
            packets.is_whole = false;
            break;
        }
        admit(packets.all.len().saturating_sub(MARGIN))?;
    }
    packets.all.sort_by_key(|packet| packet.time);
    packets.all.dedup_by_key(|packet| packet.time);
    if !packets.is_whole {
        // Frames that have not been read may belong among the last.
        packets.all.truncate(packets.all.len().saturating_sub(MAX_REORDERING).max(1));
    }
    packets.end = packets.end.filter(|_| packets.is_whole && !is_reordered);
    Ok(packets)
}

/// The times at which the track and the file are said to end, in seconds. Either may be missing or
/// too early, and the file's is too late if its sound is longer. `last` is when the last frame begins.
fn declared_ends(probe: &Probe, track: &Stream, container: Container, last: f64) -> Vec<f64> {
    /// In seconds.
    const LATE_START: f64 = 1.0;
    let end = |start: &str, length: &str| {
        let (start, length) = (probe::seconds(start)?, probe::seconds(length)?);
        // A fragment of a live stream starts late, and ffprobe gives its end for its length.
        Some(if start > LATE_START && length > last { length } else { start + length })
    };
    let ends = match container {
        // Its lengths count from 0.
        Container::WebM => {
            [track.tag("duration").and_then(probe::seconds), probe::seconds(&probe.format.duration)]
        }
        Container::Mp4 | Container::Mov => [
            // With B-frames a track's length may leave out a long last frame, and the file's does not.
            end(&track.start_time, &track.duration).filter(|_| probe.streams.len() > 1),
            end(&probe.format.start_time, &probe.format.duration),
        ],
    };
    ends.into_iter().flatten().collect()
}

/// The typical rate, and each frame's delay. Frames that keep to the track's nominal rate, but for
/// the rounding of their times, get that rate exactly.
fn delays(
    packets: &[Packet],
    last_delay: Option<f64>,
    tick: f64,
    track: &Stream,
) -> (Rate, Vec<Delay>) {
    let rounding = tick.min(ROUNDING) * 1.01;
    let seconds = |from: Packet, to: Packet| to.time.abs_diff(from.time) as f64 * tick;
    let nominal = probe::fraction(&track.r_frame_rate)
        .map(|(frames, seconds)| Rate::new(frames.into(), seconds.into()));
    let steady = nominal.filter(|rate| {
        let error =
            |frame: usize| seconds(packets[0], packets[frame]) - frame as f64 / rate.per_second();
        packets.len() > 1 && (0..packets.len()).all(|frame| error(frame).abs() <= rounding)
    });
    let last = packets.len() - 1;
    let delay = |frame: usize| match steady {
        Some(rate) => rate.delay_of(frame..frame + 1),
        None => delay_of(seconds(packets[frame], packets[frame + 1])),
    };
    let mut delays: Vec<Delay> = (0..last).map(delay).collect();

    let measured = match last {
        0 => Rate::typical_of(&[last_delay.map_or(Delay::DEFAULT, delay_of)]),
        _ => Rate::typical_of(&delays),
    };
    let is_near =
        |rate: &Rate| (rate.per_second() / measured.per_second() - 1.0).abs() < NOMINAL_TOLERANCE;
    let rate = nominal.filter(is_near).unwrap_or(measured);
    // The file's length may have been rounded too, even in MP4.
    let is_unusual = |delay: &f64| (delay - 1.0 / rate.per_second()).abs() > 2.0 * ROUNDING;
    delays.push(last_delay.filter(is_unusual).map_or(rate.delay_of(last..last + 1), delay_of));
    (rate, delays)
}
