//! Reads the frames that ffmpeg has decoded. A pipe loses nothing, so checksums are passed over.

use std::io::{self, BufRead, Read};

use super::{
    CHECKSUM_BYTES, FILE_ID, FLAG_CHECKSUM, FLAG_CODED, FLAG_CODED_PTS, FLAG_HEADER_IDX,
    FLAG_MATCH_TIME, FLAG_RESERVED, FLAG_SIZE_MSB, FLAG_STREAM_ID, MAIN_STARTCODE, STARTCODE_BYTE,
    STREAM_STARTCODE, SYNCPOINT_STARTCODE, VERSION,
};

/// A longer packet has a second checksum, and a longer frame is always stored whole.
const SHORT_BYTES: u64 = 4096;
const FRAME_CODES: usize = 256;

fn invalid(fault: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, fault)
}

/// The format's kinds of field.
trait Fields: Read {
    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    /// Seven bits to a byte, from the highest. The top bit says that more follow.
    fn number(&mut self) -> io::Result<u64> {
        let mut number = 0;
        loop {
            let [byte] = self.array()?;
            number = number << 7 | u64::from(byte & 0x7f);
            if byte < 0x80 {
                return Ok(number);
            }
        }
    }

    fn number_if(&mut self, is_there: bool) -> io::Result<Option<u64>> {
        is_there.then(|| self.number()).transpose()
    }

    fn counted(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(count).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == count {
            Ok(bytes)
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    fn string(&mut self) -> io::Result<Vec<u8>> {
        let count = self.number()?;
        self.counted(count)
    }
}

impl<R: Read> Fields for R {}

/// Signed numbers are coded in the order 0, 1, -1, 2, -2.
fn signed(number: u64) -> i64 {
    let size = number.div_ceil(2) as i64;
    if number % 2 == 1 { size } else { size.wrapping_neg() }
}

/// What a frame's first byte says of it.
#[derive(Clone, Copy, Default)]
struct FrameCode {
    flags: u64,
    pts_delta: i64,
    size_mul: u64,
    size_lsb: u64,
    header_idx: u64,
}

pub(in crate::video) enum Found {
    Frame {
        time: i64,
    },
    /// A frame that has another number of bytes. Nothing more can be read.
    OtherSize,
    End,
}

pub(in crate::video) struct Reader<R> {
    input: R,
    has_begun: bool,
    /// The seconds in one tick, as the caller wants them and as the stream has them.
    time_base: (u32, u32),
    own_time_base: (u64, u64),
    codes: Vec<FrameCode>,
    /// A small frame that begins with one of these is stored without it.
    elision_headers: Vec<Vec<u8>>,
    msb_pts_shift: u32,
    last_pts: i64,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, time_base: (u32, u32)) -> Self {
        Self {
            input,
            has_begun: false,
            time_base,
            own_time_base: (1, 1),
            codes: Vec::new(),
            elision_headers: Vec::new(),
            msb_pts_shift: 0,
            last_pts: 0,
        }
    }

    /// Fills `frame` with the next one.
    pub fn read_frame(&mut self, frame: &mut [u8]) -> io::Result<Found> {
        if !std::mem::replace(&mut self.has_begun, true) && self.input.array()? != *FILE_ID {
            return Err(invalid("they are not in NUT"));
        }
        loop {
            match self.input.fill_buf()?.first() {
                None => return Ok(Found::End),
                Some(&STARTCODE_BYTE) => self.read_packet()?,
                Some(_) => break,
            }
        }
        let (size, header_idx) = self.read_frame_header()?;
        if size != frame.len() as u64 {
            return Ok(Found::OtherSize);
        }
        let elided = self.elision_headers.get(header_idx as usize).filter(|_| size <= SHORT_BYTES);
        elided.map_or(&[][..], Vec::as_slice).chain(&mut self.input).read_exact(frame)?;

        let above = i128::from(self.own_time_base.0) * i128::from(self.time_base.1);
        let below = i128::from(self.own_time_base.1) * i128::from(self.time_base.0);
        Ok(Found::Frame { time: ((i128::from(self.last_pts) * above + below / 2) / below) as i64 })
    }

    fn read_packet(&mut self) -> io::Result<()> {
        let startcode = u64::from_be_bytes(self.input.array()?);
        let length = self.input.number()?;
        if length > SHORT_BYTES {
            self.input.counted(CHECKSUM_BYTES)?;
        }
        let packet = self.input.counted(length)?;
        let mut fields = &packet[..];
        match startcode {
            MAIN_STARTCODE => self.read_main_header(fields)?,
            STREAM_STARTCODE => {
                let _stream_id = fields.number()?;
                let _stream_class = fields.number()?;
                let _fourcc = fields.string()?;
                let _time_base_id = fields.number()?;
                self.msb_pts_shift = fields.number()?.min(62) as u32;
            }
            SYNCPOINT_STARTCODE => self.last_pts = fields.number()? as i64,
            _ => {}
        }
        Ok(())
    }

    fn read_main_header(&mut self, mut fields: &[u8]) -> io::Result<()> {
        let version = fields.number()?;
        let stream_count = fields.number()?;
        let _max_distance = fields.number()?;
        let time_base_count = fields.number()?;
        self.own_time_base = (fields.number()?, fields.number()?);
        let is_sound = |part: u64| (1..=u32::MAX.into()).contains(&part);
        if [version, stream_count, time_base_count] != [VERSION, 1, 1]
            || !is_sound(self.own_time_base.0)
            || !is_sound(self.own_time_base.1)
        {
            return Err(invalid("they are not one stream of NUT version 3"));
        }
        self.codes = read_frame_codes(&mut fields)?;
        self.elision_headers = vec![Vec::new()];
        for _ in 0..fields.number()? {
            self.elision_headers.push(fields.string()?);
        }
        Ok(())
    }

    /// Sets `last_pts`, and gives the frame's size and its elision header.
    fn read_frame_header(&mut self) -> io::Result<(u64, u64)> {
        let input = &mut self.input;
        let [first] = input.array()?;
        let code =
            self.codes.get(usize::from(first)).ok_or_else(|| invalid("they have no header"))?;
        let flags = code.flags ^ input.number_if(code.flags & FLAG_CODED != 0)?.unwrap_or(0);
        let mut field = |flag: u64| input.number_if(flags & flag != 0);
        field(FLAG_STREAM_ID)?;
        let coded_pts = field(FLAG_CODED_PTS)?;
        let size_msb = field(FLAG_SIZE_MSB)?.unwrap_or(0);
        field(FLAG_MATCH_TIME)?;
        let header_idx = field(FLAG_HEADER_IDX)?.unwrap_or(code.header_idx);
        for _ in 0..field(FLAG_RESERVED)?.unwrap_or(0) {
            input.number()?;
        }
        if flags & FLAG_CHECKSUM != 0 {
            input.counted(CHECKSUM_BYTES)?;
        }

        // A small number is the low bits of the nearest time that has them.
        let mask = (1 << self.msb_pts_shift) - 1;
        let earliest = self.last_pts.wrapping_sub(mask / 2);
        self.last_pts = match coded_pts.map(|pts| pts as i64) {
            None => self.last_pts.wrapping_add(code.pts_delta),
            Some(low) if low <= mask => earliest.wrapping_add(low.wrapping_sub(earliest) & mask),
            Some(whole) => whole - mask - 1,
        };
        Ok((size_msb.saturating_mul(code.size_mul).saturating_add(code.size_lsb), header_idx))
    }
}

/// The table is stored in runs. A run gives its first few fields, and mostly keeps the others.
fn read_frame_codes(fields: &mut &[u8]) -> io::Result<Vec<FrameCode>> {
    let mut codes = Vec::new();
    let mut code = FrameCode { size_mul: 1, ..FrameCode::default() };
    while codes.len() < FRAME_CODES {
        code.flags = fields.number()?;
        let given: Vec<u64> =
            (0..fields.number()?).map(|_| fields.number()).collect::<io::Result<_>>()?;
        let [pts_delta, size_mul, _stream, size_lsb, _reserved, count, _match_time, header_idx] =
            std::array::from_fn(|at| given.get(at).copied());
        code.pts_delta = pts_delta.map_or(code.pts_delta, signed);
        code.size_mul = size_mul.unwrap_or(code.size_mul);
        code.size_lsb = size_lsb.unwrap_or(0);
        code.header_idx = header_idx.unwrap_or(code.header_idx);
        let count = count.unwrap_or(code.size_mul.saturating_sub(code.size_lsb));
        for step in 0..count.min(FRAME_CODES as u64) {
            if codes.len() == usize::from(STARTCODE_BYTE) {
                codes.push(FrameCode::default());
            }
            codes.push(FrameCode { size_lsb: code.size_lsb.saturating_add(step), ..code });
        }
    }
    Ok(codes)
}
