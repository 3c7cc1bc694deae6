//! The headers round the frames that ffmpeg is to encode.

use super::{
    CHECKSUM_BYTES, FILE_ID, FLAG_CHECKSUM, FLAG_CODED_PTS, FLAG_KEY, FLAG_SIZE_MSB,
    INFO_STARTCODE, MAIN_STARTCODE, STREAM_STARTCODE, SYNCPOINT_STARTCODE, VERSION,
};
use crate::pixels::Shape;

/// Every frame gives its whole time, which is coded with this bit added.
const MSB_PTS_SHIFT: u64 = 7;
/// Neither matters, since each frame has a syncpoint and a checksum.
const MAX_DISTANCE: u64 = 32_768;
const MAX_PTS_DISTANCE: u64 = 1;

#[derive(Default)]
struct Fields(Vec<u8>);

impl Fields {
    fn numbers(mut self, numbers: &[u64]) -> Self {
        for &number in numbers {
            let more = (1..=number.max(1).ilog2() / 7).rev();
            self.0.extend(more.map(|place| (number >> (7 * place)) as u8 | 0x80));
            self.0.push(number as u8 & 0x7f);
        }
        self
    }

    fn string(self, bytes: &[u8]) -> Self {
        let mut fields = self.numbers(&[bytes.len() as u64]);
        fields.0.extend(bytes);
        fields
    }

    /// The fields and their CRC, which starts from 0 and takes the highest bit first.
    fn with_checksum(mut self) -> Vec<u8> {
        const GENERATOR: u32 = 0x04c1_1db7;
        let mut sum: u32 = 0;
        for &byte in &self.0 {
            sum ^= u32::from(byte) << 24;
            for _ in 0..8 {
                sum = (sum << 1) ^ ((sum >> 31) * GENERATOR);
            }
        }
        self.0.extend(sum.to_be_bytes());
        self.0
    }

    /// For a packet of no more than 4,096 bytes.
    fn packet(self, startcode: u64) -> Vec<u8> {
        let length = self.0.len() as u64 + CHECKSUM_BYTES;
        let header = Self(startcode.to_be_bytes().into()).numbers(&[length]);
        [header.0, self.with_checksum()].concat()
    }
}

/// For frames of 4:2:0. Most of them last `usual_ticks`, which ffmpeg takes for the nominal rate.
pub(in crate::video) fn file_header(
    size: Shape,
    has_alpha: bool,
    ticks_a_second: u64,
    usual_ticks: u64,
) -> Vec<u8> {
    let [streams, time_bases, elision_headers] = [1, 1, 0];
    // One run of codes fills the table. Its fields are the time's step, the size's factor, the stream,
    // the size's low part, the count of reserved fields, and the run's length.
    let flags = FLAG_KEY | FLAG_CODED_PTS | FLAG_SIZE_MSB | FLAG_CHECKSUM;
    let run = [0, 1, 0, 0, 0, 255];
    let main = Fields::default()
        .numbers(&[VERSION, streams, MAX_DISTANCE, time_bases, 1, ticks_a_second])
        .numbers(&[flags, run.len() as u64])
        .numbers(&run)
        .numbers(&[elision_headers]);

    let [stream_id, video_class, time_base_id, decode_delay, stream_flags, color_space] = [0; 6];
    let square_pixels = [1, 1];
    let stream = Fields::default()
        .numbers(&[stream_id, video_class])
        .string(if has_alpha { b"Y4\x0b\x08" } else { b"I420" })
        .numbers(&[time_base_id, MSB_PTS_SHIFT, MAX_PTS_DISTANCE, decode_delay, stream_flags])
        .string(b"")
        .numbers(&[size.width.into(), size.height.into()])
        .numbers(&square_pixels)
        .numbers(&[color_space]);

    let no_chapter = [0; 3];
    // The type -1, which is text, is coded as 2.
    let [entries, text_type] = [1, 2];
    let info = Fields::default()
        .numbers(&[stream_id + 1])
        .numbers(&no_chapter)
        .numbers(&[entries])
        .string(b"r_frame_rate")
        .numbers(&[text_type])
        .string(format!("{ticks_a_second}/{usual_ticks}").as_bytes());

    [
        FILE_ID.into(),
        main.packet(MAIN_STARTCODE),
        stream.packet(STREAM_STARTCODE),
        info.packet(INFO_STARTCODE),
    ]
    .concat()
}

/// What goes before a frame that has `bytes` bytes and begins at `time`.
pub(in crate::video) fn frame_header(time: u64, bytes: usize) -> Vec<u8> {
    // Every frame is a key frame, so a reader need not look further back than this syncpoint.
    let [back_pointer, frame_code] = [0, 0];
    let syncpoint = Fields::default().numbers(&[time, back_pointer]);
    let frame = Fields::default().numbers(&[frame_code, time + (1 << MSB_PTS_SHIFT), bytes as u64]);
    [syncpoint.packet(SYNCPOINT_STARTCODE), frame.with_checksum()].concat()
}
