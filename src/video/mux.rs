//! Joins the picture to what it keeps of its input: sound, subtitles, and metadata if that is asked for.

use std::process::Command;

use super::coding::{Coding, MAX_FPS};
use super::encoder::PictureFile;
use super::probe::Stream;
use super::process::{Exit, Process};
use super::scratch::Scratch;
use super::sound::{Sound, SoundCoding};
use super::{Container, Video, ffmpeg};
use crate::engine::video::Playback;
use crate::runtime::{Result, Runtime};

/// ffmpeg converts among these. Other subtitles are pictures, or a broadcaster's codes.
const TEXT_SUBTITLES: [&str; 6] = ["ass", "mov_text", "ssa", "subrip", "text", "webvtt"];
/// The number of the input video among the command's inputs, after the picture.
const SOURCE: usize = 1;

/// What a file takes from its input video besides the picture.
pub(super) struct Extras {
    video: Video,
    /// How the sound was made, and each of its tracks. `None` if it is not wanted.
    pub sound: Option<(SoundCoding, Vec<Sound>)>,
    /// The indices of the tracks that are carried.
    subtitles: Vec<usize>,
    keeps_tags: bool,
    keeps_chapters: bool,
}

impl Extras {
    /// With no sound yet. Warns of what cannot be carried.
    pub fn of(
        video: &Video,
        playback: Playback,
        keeps_metadata: bool,
        runtime: &Runtime<'_>,
    ) -> Result<Self> {
        let (probe, _) = video.described()?;
        let warn = |message: String| runtime.report.ignored(message);
        let mut subtitles = Vec::new();
        for track in probe.tracks("subtitle") {
            if !playback.is_unchanged() {
                warn("the subtitles are left out, since the timing has changed".into());
            } else if !TEXT_SUBTITLES.contains(&track.codec()) {
                let codec = track.codec();
                warn(format!("subtitles in {codec} are left out, since they are not text"));
            } else {
                subtitles.push(track.index);
            }
        }
        let wants_chapters = keeps_metadata && !probe.chapters.is_empty();
        if wants_chapters && !playback.is_unchanged() {
            warn("the chapters are left out, since the timing has changed".into());
        }
        let keeps_chapters = wants_chapters && playback.is_unchanged();
        Ok(Self {
            video: video.clone(),
            sound: None,
            subtitles,
            keeps_tags: keeps_metadata,
            keeps_chapters,
        })
    }

    fn sounds(&self) -> &[Sound] {
        self.sound.as_ref().map_or(&[], |(_, sounds)| sounds)
    }

    /// The tracks of sound that go into the file.
    pub fn sound_count(&self) -> usize {
        self.sounds().iter().filter(|sound| !matches!(sound, Sound::LeftOut(_))).count()
    }

    fn is_empty(&self) -> bool {
        self.sound_count() == 0 && self.subtitles.is_empty() && !self.keeps_tags
    }

    /// Encodes all of the sound again, at this rate for each track if one is given.
    pub fn encode_sound(&mut self, bit_rate: Option<u64>, runtime: &Runtime<'_>) -> Result<()> {
        if let Some((coding, sounds)) = &mut self.sound {
            coding.may_copy = false;
            coding.bit_rate = bit_rate;
            *sounds = coding.run(runtime)?;
        }
        Ok(())
    }

    /// Says what has become of the sound.
    pub fn report(&self, runtime: &Runtime<'_>) -> Result<()> {
        let (probe, _) = self.video.described()?;
        for (number, (track, sound)) in (1..).zip(probe.tracks("audio").zip(self.sounds())) {
            match sound {
                Sound::Copied => {}
                Sound::Encoded(_, errors) => ffmpeg::report_damage(errors.clone(), runtime)?,
                Sound::LeftOut(cause) => {
                    let message =
                        format!("sound track {number} ({}) is left out: {cause}", track.codec());
                    runtime.report.ignored(message);
                }
            }
        }
        Ok(())
    }

    /// After a failure, stops taking something straight from the input. Says whether there was anything.
    fn give_way(&mut self, failure: &str, runtime: &Runtime<'_>) -> Result<bool> {
        if !self.subtitles.is_empty() {
            self.subtitles.clear();
            runtime.report.ignored(format!("the subtitles are left out: {failure}"));
            return Ok(true);
        }
        let copies = self.sounds().iter().any(|sound| matches!(sound, Sound::Copied));
        if copies {
            self.encode_sound(None, runtime)?;
        }
        Ok(copies)
    }

    /// Adds its inputs to a command, and then what the output takes of them.
    fn add_to(&self, command: &mut Command, container: Container) -> Result<()> {
        let (probe, origin) = self.video.described()?;
        command.args(["-itsoffset", &format!("{:.6}", -origin)]);
        self.video.add_as_input(command);
        let own = |track: &Stream| format!("{SOURCE}:{}", track.index);
        let mut tracks: Vec<(&Stream, String)> = Vec::new();
        let mut last_input = SOURCE;
        for (track, sound) in probe.tracks("audio").zip(self.sounds()) {
            match sound {
                Sound::Copied => tracks.push((track, own(track))),
                Sound::Encoded(file, _) => {
                    ffmpeg::add_input(command, &file.path, ffmpeg::demuxer(container));
                    last_input += 1;
                    tracks.push((track, format!("{last_input}:0")));
                }
                Sound::LeftOut(_) => {}
            }
        }
        let subtitles = probe.streams.iter().filter(|track| self.subtitles.contains(&track.index));
        tracks.extend(subtitles.map(|track| (track, own(track))));

        let source_if = |is_kept: bool| if is_kept { SOURCE.to_string() } else { "-1".into() };
        command.args(["-map", "0:0", "-map_metadata", &source_if(self.keeps_tags)]);
        command.args(["-map_chapters", &source_if(self.keeps_chapters)]);
        self.add_tags(command, 0, probe.picture()?);
        for (number, (track, stream)) in (1..).zip(tracks) {
            command.args(["-map", &stream]);
            self.add_tags(command, number, track);
            // A player needs these two to choose among the tracks.
            let disposition = if track.disposition.default == 1 { "default" } else { "0" };
            command.args([&format!("-disposition:{number}"), disposition]);
            if let Some(language) = track.language() {
                command.args([format!("-metadata:s:{number}"), format!("language={language}")]);
            }
        }
        Ok(())
    }

    /// Gives the output's track with this `number` the tags of `track`, if those are kept.
    fn add_tags(&self, command: &mut Command, number: usize, track: &Stream) {
        if self.keeps_tags {
            command
                .args([format!("-map_metadata:s:{number}"), format!("{SOURCE}:s:{}", track.index)]);
        }
    }

    /// Phones have tags such as `com.apple.quicktime.location.ISO6709`, which MP4 holds only in a
    /// table of another kind.
    fn has_vendor_tags(&self) -> Result<bool> {
        let (probe, _) = self.video.described()?;
        Ok(self.keeps_tags && probe.format.tags.keys().any(|name| name.contains('.')))
    }
}

/// The finished file. `None` if that is the picture's own.
pub(super) fn mux(
    picture: &PictureFile,
    coding: &Coding,
    extras: &mut Option<Extras>,
    runtime: &Runtime<'_>,
) -> Result<Option<Scratch>> {
    loop {
        let taken = extras.as_ref().filter(|extras| !extras.is_empty());
        if taken.is_none() && picture.unusual_last.is_none() {
            return Ok(None);
        }
        let (file, exit) = run(picture, coding, taken, runtime)?;
        if let (Some(failure), Some(extras)) = (&exit.failure, &mut *extras)
            && extras.give_way(failure, runtime)?
        {
            continue;
        }
        ffmpeg::report_damage(exit.of_writing(&file, coding.container)?, runtime)?;
        return Ok(Some(file));
    }
}

fn run(
    picture: &PictureFile,
    coding: &Coding,
    extras: Option<&Extras>,
    runtime: &Runtime<'_>,
) -> Result<(Scratch, Exit)> {
    let container = coding.container;
    let mut command = ffmpeg::command("ffmpeg");
    command.arg("-copyts");
    ffmpeg::add_input(&mut command, &picture.file.path, ffmpeg::demuxer(container));
    match extras {
        Some(extras) => extras.add_to(&mut command, container)?,
        None => drop(command.args(["-map_metadata", "-1"])),
    }
    let subtitles = if container == Container::WebM { "webvtt" } else { "mov_text" };
    command.args(["-c:v", "copy", "-c:a", "copy", "-c:s", subtitles]);
    // The input's own two tags no longer hold. One with no value is removed.
    let alpha_mode = if coding.has_alpha { "alpha_mode=1" } else { "alpha_mode=" };
    command.args(["-metadata:s:0", "rotate=", "-metadata:s:0", alpha_mode]);
    if let Some(last) = picture.unusual_last {
        // No other frame lies this near to it, even where times are rounded to milliseconds.
        let after = last - 0.5 / MAX_FPS as f64;
        let duration =
            format!(r"if(gt(PTS*TB\,{after:.6})\,round({:.6}/TB)-PTS\,DURATION)", picture.length);
        command.args(["-bsf:v", &format!("setts=pts=PTS:dts=DTS:duration={duration}")]);
    }
    if container != Container::WebM {
        let has_vendor_tags = extras.map_or(Ok(false), Extras::has_vendor_tags)?;
        command.args([
            "-movflags",
            if has_vendor_tags { "+faststart+use_metadata_tags" } else { "+faststart" },
        ]);
    }
    let file = ffmpeg::add_output(&mut command, container.name())?;
    Ok((file, Process::start(command)?.finish(runtime)?))
}
