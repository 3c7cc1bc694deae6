//! A video's sound, cut, reversed and sped up as its picture is.
//!
//! One ffmpeg decodes a track and another encodes it. A failure of the first is then the track's
//! fault and no fault of the disk. The second also sees one format throughout, where a track that
//! changes its channels midway would start its filters again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use super::probe::Stream;
use super::process::{self, Exit, Process};
use super::scratch::Scratch;
use super::{Container, Video, ffmpeg};
use crate::engine::video::Playback;
use crate::runtime::{Cancel, Error, Result, Runtime, Stop};

/// Reading starts this many seconds early, so that the decoder has settled.
const RUN_UP: f64 = 2.0;
/// Gaps and overlaps of more than this many seconds are filled or cut, to keep to the timestamps.
/// A browser's timestamps waver by less, and to follow those would make clicks.
const MAX_DRIFT: f64 = 0.02;
/// A track with no sample is no track, so each lasts this many seconds at least.
const MIN_LENGTH: f64 = 0.001;
/// What one `atempo` filter can do to the speed.
const MIN_TEMPO: f64 = 0.5;
const MAX_TEMPO: f64 = 100.0;
/// That filter makes sounds come early, as measured on bursts of tone and of noise. It is by the
/// first of these, or by the second for each length that it adds to the sound.
const TEMPO_LEAD_MS: f64 = 5.0;
const SLOW_TEMPO_LEAD_MS: f64 = 24.0;
/// Of sound that is reversed. Opus has no other.
const SAMPLE_RATE: u64 = 48_000;
const SAMPLE_BYTES: u64 = size_of::<f32>() as u64;
/// Below this many bits a second, sound is better in one channel and without its highest notes.
const STEREO_BIT_RATE: u64 = 40_000;
/// ffmpeg's own encoder of Opus.
const OWN_OPUS: &str = "opus";

/// What one of the input's tracks of sound becomes.
pub(super) enum Sound {
    Copied,
    /// With any errors that its decoder got past.
    Encoded(Scratch, Option<String>),
    /// With the cause.
    LeftOut(String),
}

/// How a video's tracks are encoded.
#[derive(Clone)]
pub(super) struct SoundCoding {
    pub video: Video,
    pub playback: Playback,
    pub container: Container,
    /// For each track. By default it is the encoder's choice.
    pub bit_rate: Option<u64>,
    pub may_copy: bool,
    /// Without it, Opus is made by ffmpeg's own encoder, which has at most two channels and one rate.
    pub has_libopus: bool,
}

impl SoundCoding {
    /// Does each track in turn.
    pub fn run(&self, runtime: &Runtime<'_>) -> Result<Vec<Sound>> {
        let (probe, origin) = self.video.described()?;
        let sound = |track: &Stream| match self.can_copy(track) {
            true => Ok(Sound::Copied),
            false => Track { coding: self, track, origin }.encode(runtime),
        };
        probe.tracks("audio").map(sound).collect()
    }

    /// As [`Self::run`], on another thread, while the picture is made.
    pub fn start(self, runtime: &Runtime<'_>) -> Result<PendingSound> {
        let cancel = Cancel::new();
        let stop = Stop { cancel: Some(cancel.clone()), deadline: runtime.stop.deadline };
        let detached = runtime.detached_with(stop, runtime.memory.account.clone());
        let (give, result) = mpsc::channel();
        process::spawn(move || drop(give.send(self.run(&detached))))?;
        Ok(PendingSound { result, cancel })
    }

    fn can_copy(&self, track: &Stream) -> bool {
        let kept: &[&str] = match (self.video.container(), self.container) {
            (Container::WebM, Container::WebM) => &["opus", "vorbis"],
            // Some versions shift the Opus of a browser's MP4 by 80 ms if they copy it.
            (_, Container::WebM) => &["vorbis"],
            (_, Container::Mp4 | Container::Mov) => &["aac", "mp3"],
        };
        self.may_copy && self.playback.is_unchanged() && kept.contains(&track.codec_name.as_str())
    }
}

/// Dropping it stops the work, and waits until its ffmpeg has ended.
pub(super) struct PendingSound {
    result: Receiver<Result<Vec<Sound>>>,
    cancel: Cancel,
}

impl PendingSound {
    pub fn wait(self, runtime: &Runtime<'_>) -> Result<Vec<Sound>> {
        process::receive(&self.result, runtime)?
            .ok_or_else(|| Error::internal("the sound's thread has failed"))?
    }
}

impl Drop for PendingSound {
    fn drop(&mut self) {
        self.cancel.cancel();
        let _ = self.result.recv();
    }
}

struct Track<'t> {
    coding: &'t SoundCoding,
    track: &'t Stream,
    /// The file's time at which the picture starts, in seconds.
    origin: f64,
}

impl Track<'_> {
    fn encode(&self, runtime: &Runtime<'_>) -> Result<Sound> {
        let (pipe, its_end) = process::pipe()?;
        let mut decoder = self.decoder();
        decoder.stdout(its_end);
        let mut decoder = Process::start(decoder)?;

        let mut command = ffmpeg::command("ffmpeg");
        command.args(["-copyts", "-protocol_whitelist", "pipe", "-f", "nut", "-i", "pipe:0"]);
        command.stdin(pipe.try_clone()?);
        let file = match self.coding.playback.is_reversed {
            true => self.write_backwards(command, runtime),
            false => self.write(command, [self.filling(), self.retiming()].concat(), runtime),
        };
        // The decoder must not fail for lack of a reader.
        runtime.workers.abandonable_wait(move || Ok(io::copy(&mut &pipe, &mut io::sink())?))?;
        match decoder.finish(runtime)? {
            Exit { failure: Some(failure), .. } => Ok(Sound::LeftOut(failure)),
            Exit { errors, .. } => Ok(Sound::Encoded(file?, errors)),
        }
    }

    /// The command that gives the part that is kept, with its times counted from 0.
    fn decoder(&self) -> Command {
        let start = self.start();
        let mut command = ffmpeg::command("ffmpeg");
        command.arg("-copyts");
        if start - RUN_UP > self.origin {
            ffmpeg::add_seek(&mut command, start - RUN_UP);
        }
        self.coding.video.add_as_input(&mut command);
        let end =
            if self.is_cut_short() { format!(":end={:.6}", self.length()) } else { String::new() };
        // One sample is added, since a stream with none could not be read.
        let filters = format!(
            "asetpts=PTS-({start:.6})/TB,atrim=start=0{end},apad=pad_len=1,aformat=channel_layouts={}",
            self.layout().0
        );
        command.args(["-map", &format!("0:{}", self.track.index), "-af", &filters]);
        command.args(["-map_metadata", "-1", "-map_chapters", "-1", "-c:a", "pcm_f32le"]);
        command.args(["-write_index", "0", "-f", "nut", "pipe:1"]);
        command
    }

    /// ffmpeg's own filter would hold all of the sound in memory, so it is reversed in a file.
    fn write_backwards(&self, mut command: Command, runtime: &Runtime<'_>) -> Result<Scratch> {
        let channels = self.layout().1;
        let rate = SAMPLE_RATE.to_string();
        command.args(["-af", &self.filling().join(","), "-ar", &rate]);
        let samples = ffmpeg::add_output(&mut command, "f32le")?;
        let exit = Process::start(command)?.finish(runtime)?;

        let unit = channels * SAMPLE_BYTES;
        let seconds = (samples.bytes()? / unit) as f64 / SAMPLE_RATE as f64;
        if exit.failure.is_some() || seconds + MAX_DRIFT < self.length() {
            return Err(ffmpeg::unfinished(exit.errors));
        }
        reverse(&samples, unit, runtime)?;
        let mut command = ffmpeg::command("ffmpeg");
        command.args(["-ar", &rate, "-ac", &channels.to_string()]);
        ffmpeg::add_input(&mut command, &samples.path, "f32le");
        self.write(command, self.retiming(), runtime)
    }

    /// Has a command encode its input, through these `filters`.
    fn write(
        &self,
        mut command: Command,
        filters: Vec<String>,
        runtime: &Runtime<'_>,
    ) -> Result<Scratch> {
        let container = self.coding.container;
        self.add_encoder(&mut command, filters);
        let file = ffmpeg::add_output(&mut command, container.name())?;
        Process::start(command)?.finish(runtime)?.of_writing(&file, container)?;
        Ok(file)
    }

    /// The file's time at which the part that is kept starts, in seconds.
    fn start(&self) -> f64 {
        self.origin + self.coding.playback.time.start as f64 / 1e9
    }

    /// Of that part's picture.
    fn length(&self) -> f64 {
        self.coding.playback.time.length() as f64 / 1e9
    }

    /// Whether the sound ends with the picture. If not, it may go on after it.
    fn is_cut_short(&self) -> bool {
        let Playback { has_no_end, is_reversed, .. } = self.coding.playback;
        is_reversed || !has_no_end
    }

    /// The filters that put silence where the track has none.
    fn filling(&self) -> Vec<String> {
        let gaps = format!("aresample=async=1:min_hard_comp={MAX_DRIFT}:first_pts=0");
        vec![gaps, self.lasting(self.length())]
    }

    /// The filters that change the speed and keep the pitch, as a player does.
    fn retiming(&self) -> Vec<String> {
        let speed = self.coding.playback.speed;
        if speed == 1.0 {
            return Vec::new();
        }
        let stages = speed.log(if speed < 1.0 { MIN_TEMPO } else { MAX_TEMPO }).ceil();
        // It fails on a run of samples that would shrink to none, so each run is made long enough.
        let stage = format!("asetnsamples=256,atempo={:.12}", speed.powf(stages.recip()));
        let mut filters = vec![stage; stages as usize];
        let lead = TEMPO_LEAD_MS.max(SLOW_TEMPO_LEAD_MS * (speed.recip() - 1.0));
        filters.push(format!("adelay={lead:.0}:all=1"));
        filters.push(self.lasting(self.length() / speed));
        filters
    }

    /// The filters that make sound last as long as a picture that lasts `seconds`, or longer if it may.
    fn lasting(&self, seconds: f64) -> String {
        let seconds = seconds.max(MIN_LENGTH);
        let padding = format!("apad=whole_dur={seconds:.6}");
        if self.is_cut_short() { format!("{padding},atrim=end={seconds:.6}") } else { padding }
    }

    /// The nearest layout that both AAC and Opus have, and its channels.
    fn layout(&self) -> (&'static str, u64) {
        match (self.track.channels, self.coding.bit_rate) {
            (1, _) | (_, Some(..STEREO_BIT_RATE)) => ("mono", 1),
            (0 | 2, _) | (_, Some(_)) => ("stereo", 2),
            _ if self.encoder() == OWN_OPUS => ("stereo", 2),
            (3..=6, None) => ("5.1", 6),
            (7.., None) => ("7.1", 8),
        }
    }

    fn encoder(&self) -> &'static str {
        match self.coding.container {
            Container::Mp4 | Container::Mov => "aac",
            Container::WebM if self.coding.has_libopus => "libopus",
            Container::WebM => OWN_OPUS,
        }
    }

    fn add_encoder(&self, command: &mut Command, mut filters: Vec<String>) {
        let encoder = self.encoder();
        filters.push(format!("aformat=channel_layouts={}", self.layout().0));
        command.args(["-af", &filters.join(","), "-c:a", encoder]);
        if encoder == OWN_OPUS {
            command.args(["-strict", "experimental"]);
        }
        if let Some(bit_rate) = self.coding.bit_rate {
            command.args(["-b:a", &bit_rate.to_string()]);
            if bit_rate < STEREO_BIT_RATE && encoder != OWN_OPUS {
                command.args(["-ar", &(SAMPLE_RATE / 2).to_string()]);
            }
        }
    }
}

/// Reverses a file of items of `unit` bytes in place, by swapping blocks from its two ends.
fn reverse(samples: &Scratch, unit: u64, runtime: &Runtime<'_>) -> Result<()> {
    const BLOCK_ITEMS: u64 = 1 << 14;
    let mut file = &samples.file;
    let mut front = 0;
    let mut back = samples.bytes()? / unit;
    while back - front > 1 {
        runtime.stop.check()?;
        let count = BLOCK_ITEMS.min((back - front) / 2);
        back -= count;
        let mut blocks = vec![0; (2 * count * unit) as usize];
        for (block, at) in blocks.chunks_mut((count * unit) as usize).zip([front, back]) {
            file.seek(SeekFrom::Start(at * unit))?;
            file.read_exact(block)?;
        }
        let blocks: Vec<u8> = blocks.rchunks(unit as usize).collect::<Vec<_>>().concat();
        for (block, at) in blocks.chunks((count * unit) as usize).zip([front, back]) {
            file.seek(SeekFrom::Start(at * unit))?;
            file.write_all(block)?;
        }
        front += count;
    }
    Ok(())
}
