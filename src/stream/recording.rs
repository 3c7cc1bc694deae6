//! Keeps a stream's frames, so that they can be played backwards, or many times, in bounded memory.
//!
//! Frames that make one batch stay on the backend. More go to a temporary file, where a frame is a
//! flag for each row and then the flagged rows: those that differ from the frame played before it.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::rc::Rc;
use std::sync::Arc;

use super::{Batch, Boxed, Header, HostBatch, Output, Stream, Temporary, held};
use crate::backend::{Frames, Transfer};
use crate::pixels::{Delay, Row, Rows, blank_rows};
use crate::runtime::{Need, Result};

/// A recording stays in memory up to this size.
const SPOOLED_BYTES: usize = 4 << 20;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Forwards,
    Backwards,
}

fn is_one_batch(header: &Header) -> bool {
    header.count() == Some(header.batch_frames())
}

pub(crate) fn recording_need(header: &Header) -> Need {
    let batch = header.frames_in_hand(1);
    if is_one_batch(header) {
        return batch;
    }
    // A batch is written while the next is made, and compared with the last. A spool grows by doubling.
    Need::host(batch.on_cpu) * 3 + Need::host(2 * SPOOLED_BYTES as u64)
}

/// Reads `output` to its end, and gives the stream of its frames. That knows its length.
pub(crate) fn record<'a, B: Transfer + 'a>(
    output: &mut Output<'_, B>,
    direction: Direction,
) -> Result<Boxed<'a, B>> {
    let backend = output.backend.clone();
    let as_played = |header: Header| match direction {
        Direction::Forwards => header,
        Direction::Backwards => header.reversed(),
    };
    let header = output.header().clone();
    if is_one_batch(&header) {
        return Ok(held(as_played(header), gather(output, direction)?));
    }
    let Written { file, mut starts, delays } = write(output, direction)?;
    if direction == Direction::Backwards {
        starts.reverse();
    }
    Ok(Box::new(Recording {
        backend,
        rows: blank_rows(header.size),
        header: as_played(header.with_true_delays(delays)),
        file: BufReader::with_capacity(BUFFER_BYTES, file),
        starts,
        given: 0,
    }))
}

fn gather<B: Transfer>(output: &mut Output<'_, B>, direction: Direction) -> Result<B::Frames> {
    let mut frames = Vec::new();
    while let Some(batch) = output.next(None)? {
        frames.extend((0..batch.delays.len()).map(|at| batch.frames.slice(at..at + 1)));
    }
    if direction == Direction::Backwards {
        frames.reverse();
    }
    output.backend.join(&frames)
}

/// One frame of a batch.
type Place = (Arc<dyn Rows>, usize);

/// Frames in a file, in the order that they came.
struct Written {
    file: Temporary,
    starts: Vec<u64>,
    delays: Vec<Delay>,
}

fn write<B: Transfer>(output: &mut Output<'_, B>, direction: Direction) -> Result<Written> {
    let backend = output.backend.clone();
    let runtime = backend.runtime();
    let limit = output.limits.temporary_file();
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, Temporary::new(SPOOLED_BYTES, runtime));
    let mut starts = Vec::new();
    let mut length = 0;
    let mut add = |frame: &Place, played_before: Option<&Place>| {
        runtime.memory.push(&mut starts, length)?;
        length += runtime.stage("record", || Ok(write_frame(&mut file, frame, played_before)?))?;
        limit.check(length, "the frames' temporary file has at least")
    };
    let mut last: Option<Place> = None;
    let mut all_delays = Vec::new();
    output.download(|HostBatch { rows, delays, .. }| {
        runtime.memory.grow(&mut all_delays, delays.len())?;
        all_delays.extend(delays);
        for at in 0..rows.shape().count {
            let frame = (rows.clone(), at);
            match (direction, &last) {
                (Direction::Forwards, last) => add(&frame, last.as_ref())?,
                (Direction::Backwards, Some(last)) => add(last, Some(&frame))?,
                (Direction::Backwards, None) => {}
            }
            last = Some(frame);
        }
        Ok(())
    })?;
    if let (Direction::Backwards, Some(last)) = (direction, &last) {
        add(last, None)?;
    }
    let file = file.into_inner().map_err(|error| error.into_error())?;
    Ok(Written { file, starts, delays: all_delays })
}

/// Gives the number of bytes.
fn write_frame(
    file: &mut impl Write,
    (rows, frame): &Place,
    played_before: Option<&Place>,
) -> io::Result<u64> {
    let is_new = |y: usize| {
        let row = rows.row(*frame, y);
        let before = played_before.map(|(rows, frame)| rows.row(*frame, y));
        before.is_none_or(|before| !std::ptr::eq(row, before) && row != before)
    };
    let flags: Vec<u8> = (0..rows.shape().height as usize).map(|y| is_new(y).into()).collect();
    file.write_all(&flags)?;
    let mut bytes = flags.len();
    for y in (0..flags.len()).filter(|&y| flags[y] != 0) {
        let row: &[u8] = bytemuck::cast_slice(rows.row(*frame, y));
        file.write_all(row)?;
        bytes += row.len();
    }
    Ok(bytes as u64)
}

struct Recording<B> {
    backend: Rc<B>,
    header: Header,
    file: BufReader<Temporary>,
    /// In the order that they are played.
    starts: Vec<u64>,
    /// Of the frame that was read last.
    rows: Vec<Row>,
    given: usize,
}

impl<B> Recording<B> {
    fn read_frame(&mut self, frame: usize) -> io::Result<Vec<Row>> {
        self.file.seek(SeekFrom::Start(self.starts[frame]))?;
        let mut flags = vec![0; self.rows.len()];
        self.file.read_exact(&mut flags)?;
        for (row, _) in self.rows.iter_mut().zip(flags).filter(|(_, flag)| *flag != 0) {
            self.file.read_exact(bytemuck::cast_slice_mut(Arc::make_mut(row)))?;
        }
        Ok(self.rows.clone())
    }
}

impl<B: Transfer> Stream<B> for Recording<B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let numbers = self.given..self.starts.len().min(self.given + max);
        if numbers.is_empty() {
            return Ok(None);
        }
        let backend = self.backend.clone();
        let read = |frame: usize| backend.runtime().stage("replay", || Ok(self.read_frame(frame)?));
        let frames: Vec<Vec<Row>> = numbers.clone().map(read).collect::<Result<_>>()?;
        let frames = backend.stage("upload", || backend.upload_rows(self.header.size, &frames))?;
        self.given = numbers.end;
        Ok(Some(Batch { frames, delays: self.header.delays(numbers) }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.given = 0;
        Ok(())
    }
}
