//! NUT, the container in which frames cross the pipes to and from ffmpeg. Unlike Y4M it has a
//! timestamp for each frame and room for any kind of planes, and unlike Matroska its times are exact.
//!
//! This is as much of version 3 as one stream of raw video needs. The names are those of the
//! specification, <https://ffmpeg.org/~michael/nut.txt>.

mod read;
mod write;

pub(super) use read::{Found, Reader};
pub(super) use write::{file_header, frame_header};

const FILE_ID: &[u8; 25] = b"nut/multimedia container\0";
const VERSION: u64 = 3;

/// Each packet begins with one of these, and so with an `N`. No frame does.
const MAIN_STARTCODE: u64 = 0x4e4d_7a56_1f5f_04ad;
const STREAM_STARTCODE: u64 = 0x4e53_1140_5bf2_f9db;
const SYNCPOINT_STARTCODE: u64 = 0x4e4b_e4ad_eeca_4569;
const INFO_STARTCODE: u64 = 0x4e49_ab68_b596_ba78;
const STARTCODE_BYTE: u8 = b'N';

/// A frame's flags. Most say that its header has some field.
const FLAG_KEY: u64 = 1;
const FLAG_CODED_PTS: u64 = 8;
const FLAG_STREAM_ID: u64 = 16;
const FLAG_SIZE_MSB: u64 = 32;
const FLAG_CHECKSUM: u64 = 64;
const FLAG_RESERVED: u64 = 128;
const FLAG_HEADER_IDX: u64 = 1024;
const FLAG_MATCH_TIME: u64 = 2048;
const FLAG_CODED: u64 = 4096;

const CHECKSUM_BYTES: u64 = 4;
