//! Bindings to the decoder of libjpeg-turbo, as the `mozjpeg-sys` crate builds it, by way of `shim.c`.
//!
//! It reads every JPEG's header, for both backends. What it makes of a file, damaged or not, is
//! what that file is taken to show.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use bytemuck::Zeroable;
use image::ImageFormat;
use image::error::{DecodingError, ImageError};
// The shim calls it.
use mozjpeg_sys as _;

use crate::backend::HuffmanCodes;
use crate::pixels::Shape;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

// Only C makes these.
#[allow(dead_code)]
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    NoFault,
    Corrupt,
    CutOff,
    TooLarge,
    TooManyScans,
    NoMemory,
    Stopped,
}

#[repr(C)]
struct Fault {
    cause: Cause,
    /// libjpeg's own words.
    text: [u8; 200],
}

#[repr(C)]
struct Report {
    /// The first thing wrong that libjpeg got past.
    damage: Fault,
    /// Why the last call failed.
    failure: Fault,
    /// How much of the file had been read, up to the last marker, when all was still well.
    sound_bytes: usize,
}

// Only C makes these.
#[allow(dead_code)]
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Zeroable)]
pub(crate) enum Colours {
    Grey = 0,
    YCbCr,
    Rgb,
    Cmyk,
    Unknown,
}

#[repr(C)]
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Header {
    /// Its length. The first scan's data follows.
    pub bytes: usize,
    width: u32,
    height: u32,
    pub colours: Colours,
    /// The file is progressive, or has a scan for each component.
    has_several_scans: bool,
    is_arithmetic: bool,
}

impl Header {
    /// Whether the whole picture is one scan of Huffman codes.
    pub fn is_baseline(&self) -> bool {
        !self.has_several_scans && !self.is_arithmetic
    }

    /// For a picture that is not CMYK.
    pub fn components(&self) -> usize {
        if self.colours == Colours::Grey { 1 } else { 3 }
    }

    /// Of the picture as it is stored, once it is shrunk.
    pub fn size(&self) -> Shape {
        Shape::still(self.width, self.height)
    }
}

#[repr(C)]
#[derive(Zeroable)]
pub(crate) struct Component {
    /// Its blocks in each MCU.
    pub across: u32,
    pub down: u32,
    /// The samples on a side that a block becomes: 8, 4, 2 or 1.
    pub side: u32,
    /// The samples that the picture has of it.
    pub width: u32,
    pub height: u32,
    /// Row by row.
    pub quantisers: [u16; 64],
    /// Only a file with one scan has these. libjpeg has checked them.
    pub dc: HuffmanCodes,
    pub ac: HuffmanCodes,
}

/// All that it takes to decode a picture without libjpeg.
#[repr(C)]
#[derive(Zeroable)]
pub(crate) struct Coding {
    /// MCUs from one restart marker to the next, or 0.
    pub restart_interval: u32,
    /// A grey picture has only the first.
    pub components: [Component; 3],
}

/// A block's coefficients, row by row.
pub(crate) type Block = [i16; 64];

type ShouldStop = extern "C" fn(job: *const c_void) -> bool;

unsafe extern "C" {
    fn frameseam_jpeg_new(
        file: *const u8,
        length: usize,
        should_stop: ShouldStop,
        job: *const c_void,
    ) -> Option<NonNull<c_void>>;
    fn frameseam_jpeg_free(decoder: NonNull<c_void>);
    fn frameseam_jpeg_report(decoder: NonNull<c_void>) -> *const Report;
    fn frameseam_jpeg_read_header(decoder: NonNull<c_void>, shrink: u32, out: &mut Header) -> bool;
    fn frameseam_jpeg_keep_components(decoder: NonNull<c_void>, count: &mut u32) -> bool;
    fn frameseam_jpeg_start(decoder: NonNull<c_void>) -> bool;
    fn frameseam_jpeg_read_row(decoder: NonNull<c_void>, row: *mut u32) -> bool;
    fn frameseam_jpeg_keep_columns(
        decoder: NonNull<c_void>,
        first: &mut u32,
        count: &mut u32,
    ) -> bool;
    fn frameseam_jpeg_skip_rows(decoder: NonNull<c_void>, count: u32) -> bool;
    fn frameseam_jpeg_finish(decoder: NonNull<c_void>) -> bool;
    fn frameseam_jpeg_read_coefficients(decoder: NonNull<c_void>) -> bool;
    fn frameseam_jpeg_skip_scans(decoder: NonNull<c_void>) -> bool;
    fn frameseam_jpeg_start_rows(decoder: NonNull<c_void>) -> bool;
    fn frameseam_jpeg_block_row(
        decoder: NonNull<c_void>,
        component: u32,
        y: u32,
        blocks: &mut *mut Block,
        count: &mut usize,
    ) -> bool;
    fn frameseam_jpeg_coding(decoder: NonNull<c_void>, out: &mut Coding) -> bool;
}

extern "C" fn should_stop(job: *const c_void) -> bool {
    // SAFETY: this is the runtime that the decoder borrows.
    unsafe { &*job.cast::<Runtime<'_>>() }.stop.check().is_err()
}

/// One reading of a file. libjpeg refuses calls that are out of order.
///
/// Every call into the shim is sound for the same reason: `raw` is live until the drop, it is used
/// by one thread, and the file and the runtime outlive it.
pub(crate) struct Decoder<'a> {
    raw: NonNull<c_void>,
    header: Header,
    /// Where in a row the columns begin that libjpeg gives.
    first_column: usize,
    runtime: &'a Runtime<'a>,
    file: PhantomData<&'a [u8]>,
}

impl<'a> Decoder<'a> {
    /// Reads the header, for a picture that is to be `shrink` times smaller: 1, 2, 4 or 8. `None`
    /// if it has a longer side than libjpeg takes.
    pub fn open(file: &'a [u8], shrink: u32, runtime: &'a Runtime<'a>) -> Result<Option<Self>> {
        let job = std::ptr::from_ref(runtime).cast();
        // SAFETY: see the type.
        let raw = unsafe { frameseam_jpeg_new(file.as_ptr(), file.len(), should_stop, job) };
        let raw = raw.ok_or_else(no_memory)?;
        let mut decoder =
            Self { raw, header: Header::zeroed(), first_column: 0, runtime, file: PhantomData };
        // SAFETY: see the type.
        let is_read = unsafe { frameseam_jpeg_read_header(raw, shrink, &mut decoder.header) };
        if decoder.report().failure.cause == Cause::TooLarge {
            return Ok(None);
        }
        decoder.outcome(is_read).map(|()| Some(decoder))
    }

    /// As [`Self::open`], for a file that has been opened before.
    pub fn reopen(file: &'a [u8], shrink: u32, runtime: &'a Runtime<'a>) -> Result<Self> {
        Self::open(file, shrink, runtime)?.ok_or_else(|| Error::internal("a JPEG has grown"))
    }

    pub fn header(&self) -> Header {
        self.header
    }

    /// Before [`Self::start`]: makes rows begin with the components as they are stored, pixel by
    /// pixel. Gives how many there are, which is at most four.
    pub fn keep_components(&mut self) -> Result<usize> {
        let mut count = 0;
        // SAFETY: see the type.
        let is_done = unsafe { frameseam_jpeg_keep_components(self.raw, &mut count) };
        self.outcome(is_done).map(|()| count as usize)
    }

    /// Gets ready to give rows. For a file with several scans, that reads all of them.
    pub fn start(&mut self) -> Result<()> {
        // SAFETY: see the type.
        self.outcome(unsafe { frameseam_jpeg_start(self.raw) })
    }

    /// The next row, as RGBA or else as inverted CMYK.
    pub fn read_row(&mut self, row: &mut [u32]) -> Result<()> {
        assert_eq!(row.len(), self.header.width as usize);
        let kept = row[self.first_column..].as_mut_ptr();
        // SAFETY: see the type. No kind of pixel has over four bytes, and kept columns lie in the row.
        self.outcome(unsafe { frameseam_jpeg_read_row(self.raw, kept) })
    }

    /// Before the first row, and only once: lets [`Self::read_row`] leave all other columns alone.
    pub fn keep_columns(&mut self, columns: Range<u32>) -> Result<()> {
        /// libjpeg takes the ends of the columns for the picture's edges, where it does not interpolate.
        const MARGIN: u32 = 8;
        let mut first = columns.start.saturating_sub(MARGIN);
        let mut count = (columns.end + MARGIN).min(self.header.width) - first;
        // SAFETY: see the type. libjpeg checks the columns, and moves their start back to an MCU's.
        self.outcome(unsafe { frameseam_jpeg_keep_columns(self.raw, &mut first, &mut count) })?;
        self.first_column = first as usize;
        Ok(())
    }

    /// Reads their codes, but makes no pixels. The last row must not be among them, or libjpeg would
    /// read no further and miss any damage.
    pub fn skip_rows(&mut self, count: u32) -> Result<()> {
        // SAFETY: see the type.
        self.outcome(count == 0 || unsafe { frameseam_jpeg_skip_rows(self.raw, count) })
    }

    /// Reads what follows the last row's data.
    pub fn finish(&mut self) -> Result<()> {
        // SAFETY: see the type.
        self.outcome(unsafe { frameseam_jpeg_finish(self.raw) })
    }

    /// Reads every scan, in place of [`Self::start`].
    pub fn read_coefficients(&mut self) -> Result<()> {
        // SAFETY: see the type.
        self.outcome(unsafe { frameseam_jpeg_read_coefficients(self.raw) })
    }

    /// In place of [`Self::start`], for a progressive file whose scans the caller reads. Says whether
    /// libjpeg is content with its header.
    pub fn skip_scans(&mut self) -> bool {
        // SAFETY: see the type.
        unsafe { frameseam_jpeg_skip_scans(self.raw) }
    }

    /// After [`Self::skip_scans`], once the caller has filled in the blocks.
    pub fn start_rows(&mut self) -> Result<()> {
        // SAFETY: see the type.
        self.outcome(unsafe { frameseam_jpeg_start_rows(self.raw) })
    }

    /// The rows of each component's blocks, without those that only fill its last MCUs.
    pub fn block_rows(&mut self, components: &[Component]) -> Result<Vec<Vec<&mut [Block]>>> {
        let row = |component: u32, y: u32| {
            let mut blocks = std::ptr::null_mut();
            let mut count = 0;
            // SAFETY: see the type. The shim checks the component, and libjpeg the row.
            self.outcome(unsafe {
                frameseam_jpeg_block_row(self.raw, component, y, &mut blocks, &mut count)
            })?;
            // SAFETY: libjpeg has no backing store, so each row has memory of its own until the drop.
            // Each is taken once, and the borrow rules out any other call meanwhile.
            Ok(unsafe { std::slice::from_raw_parts_mut(blocks, count) })
        };
        let rows = |(number, component): (u32, &Component)| {
            (0..component.height.div_ceil(component.side)).map(|y| row(number, y)).collect()
        };
        (0..).zip(components).map(rows).collect()
    }

    /// After [`Self::start`] on a file with one scan, or after [`Self::read_coefficients`] or
    /// [`Self::skip_scans`]. `None` if libjpeg would do more than these say.
    pub fn coding(&self) -> Option<Coding> {
        let mut coding = Coding::zeroed();
        // SAFETY: see the type. Until reading starts no component has quantisers, and the shim
        // goes no further.
        unsafe { frameseam_jpeg_coding(self.raw, &mut coding) }.then_some(coding)
    }

    /// The first damage that has been met.
    pub fn damage(&self) -> Option<String> {
        self.report().damage.describe()
    }

    /// If the last call failed on bad data: what was wrong, and how many bytes came before it.
    pub fn fatal_damage(&self) -> Option<(String, usize)> {
        let Report { failure, sound_bytes, .. } = self.report();
        let is_damage = matches!(failure.cause, Cause::Corrupt | Cause::CutOff);
        failure.describe().filter(|_| is_damage).map(|damage| (damage, *sound_bytes))
    }

    fn report(&self) -> &Report {
        // SAFETY: see the type. The report changes only in calls that borrow the decoder mutably.
        unsafe { &*frameseam_jpeg_report(self.raw) }
    }

    fn outcome(&self, has_succeeded: bool) -> Result<()> {
        if has_succeeded {
            return Ok(());
        }
        self.runtime.stop.check()?;
        let failure = &self.report().failure;
        Err(match (failure.cause, failure.describe()) {
            (Cause::NoMemory, _) => no_memory(),
            (_, Some(fault)) => {
                // As for every other kind of picture, callers find the `image` crate's error inside.
                let cause = DecodingError::new(ImageFormat::Jpeg.into(), fault);
                let error = Error::caused(ErrorKind::BadInput, ImageError::Decoding(cause));
                error.about("cannot decode the picture")
            }
            (_, None) => Error::internal("libjpeg was called out of order"),
        })
    }
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        // SAFETY: see the type.
        unsafe { frameseam_jpeg_free(self.raw) }
    }
}

impl Fault {
    /// What is wrong with the file, if that is where the fault lies.
    fn describe(&self) -> Option<String> {
        match self.cause {
            Cause::NoFault | Cause::NoMemory | Cause::Stopped => None,
            Cause::CutOff => Some("the file is cut off".into()),
            Cause::TooManyScans => Some("it has more than 100 scans".into()),
            Cause::Corrupt | Cause::TooLarge => {
                Some(CStr::from_bytes_until_nul(&self.text).ok()?.to_string_lossy().into())
            }
        }
    }
}

fn no_memory() -> Error {
    Error::new(ErrorKind::OutOfMemory, "there is too little memory to decode the picture")
}
