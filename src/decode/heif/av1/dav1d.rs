//! Bindings to `re_rav1d`, a port of the AV1 decoder dav1d to Rust.
//!
//! That fork is used since `rav1d` itself aborts the process on some damaged files. It is called
//! through its C interface, since its safe one leaks memory with every picture.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use re_rav1d::include::dav1d::data::Dav1dData;
use re_rav1d::include::dav1d::dav1d::{Dav1dContext, Dav1dSettings};
use re_rav1d::include::dav1d::headers::Dav1dSequenceHeader;
use re_rav1d::include::dav1d::picture::Dav1dPicture;
use re_rav1d::src::lib::{
    dav1d_close, dav1d_data_create, dav1d_data_unref, dav1d_default_settings, dav1d_flush,
    dav1d_get_picture, dav1d_open, dav1d_parse_sequence_header, dav1d_picture_unref,
    dav1d_send_data,
};

use crate::backend::Planes;
use crate::backend::hevc::ChromaFormat;
use crate::backend::params::PlaneFormat;
use crate::pixels::{Rect, Shape};

fn pointer<T>(value: &mut T) -> Option<NonNull<T>> {
    Some(value.into())
}

pub(super) fn sequence_header(stream: &[u8]) -> Option<Dav1dSequenceHeader> {
    let mut header = MaybeUninit::<Dav1dSequenceHeader>::uninit();
    let out = NonNull::new(header.as_mut_ptr());
    // SAFETY: `out` may be written, and `stream` is only read, to its length.
    let status = unsafe {
        dav1d_parse_sequence_header(out, Some(NonNull::from(stream).cast()), stream.len())
    };
    // SAFETY: on success the header has been filled in.
    (status.0 == 0).then(|| unsafe { header.assume_init() })
}

/// Coded bytes, in memory that the decoder can keep.
pub(super) struct Data(Dav1dData);

impl Data {
    pub fn joined(parts: &[&[u8]]) -> Self {
        let mut data = Self(Dav1dData::default());
        let length = parts.iter().map(|part| part.len()).sum();
        // SAFETY: the target may be written, and holds nothing yet.
        unsafe { dav1d_data_create(pointer(&mut data.0), length) };
        if let Some(mut to) = data.0.data {
            for part in parts {
                // SAFETY: the new buffer is as long as all the parts, and nothing else refers to it.
                unsafe {
                    to.as_ptr().copy_from_nonoverlapping(part.as_ptr(), part.len());
                    to = to.add(part.len());
                }
            }
        }
        data
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the buffer is of that size, and lives as long as `self`.
        let all =
            |start: NonNull<u8>| unsafe { std::slice::from_raw_parts(start.as_ptr(), self.0.sz) };
        self.0.data.map(all).unwrap_or_default()
    }
}

impl Drop for Data {
    fn drop(&mut self) {
        // SAFETY: it is empty, or as the decoder left it.
        unsafe { dav1d_data_unref(pointer(&mut self.0)) };
    }
}

/// What the decoder has to give.
pub(super) enum Output {
    Picture(Picture),
    Damage,
    Nothing,
}

pub(super) struct Context(Dav1dContext);

// SAFETY: the decoder is tied to no thread, and every call on it takes `&mut self`.
unsafe impl Send for Context {}

impl Context {
    /// It takes a picture of more than `max_pixels` for damage.
    pub fn open(max_pixels: u32) -> Option<Self> {
        let mut settings = MaybeUninit::<Dav1dSettings>::uninit();
        // SAFETY: the call fills in every setting.
        let mut settings = unsafe {
            dav1d_default_settings(NonNull::from(&mut settings).cast());
            settings.assume_init()
        };
        // With more it would start threads of its own, outside the engine's pool.
        settings.n_threads = 1;
        settings.max_frame_delay = 1;
        settings.all_layers = 0;
        settings.frame_size_limit = max_pixels;
        let mut context = None;
        // SAFETY: the settings are valid, and `context` may be written.
        unsafe { dav1d_open(pointer(&mut context), pointer(&mut settings)) };
        context.map(Self)
    }

    /// Whether the data was taken, and is sound as far as its first picture.
    pub fn send(&mut self, mut data: Data) -> bool {
        // SAFETY: the context is open, and the data is valid.
        unsafe { dav1d_send_data(Some(self.0), pointer(&mut data.0)) }.0 == 0
    }

    pub fn output(&mut self) -> Output {
        let mut picture = Picture(Box::default());
        // SAFETY: the context is open, and the picture holds nothing yet.
        match -unsafe { dav1d_get_picture(Some(self.0), pointer(&mut *picture.0)) }.0 {
            0 => Output::Picture(picture),
            libc::EAGAIN => Output::Nothing,
            _ => Output::Damage,
        }
    }

    pub fn flush(&mut self) {
        // SAFETY: the context is open.
        unsafe { dav1d_flush(self.0) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is open, and is not used again.
        unsafe { dav1d_close(pointer(&mut Some(self.0))) };
    }
}

pub(in crate::decode::heif) struct Picture(Box<Dav1dPicture>);

// SAFETY: its samples are no longer written, and its references are counted atomically.
unsafe impl Send for Picture {}
// SAFETY: as above.
unsafe impl Sync for Picture {}

impl Picture {
    pub fn format(&self) -> PlaneFormat {
        let given = &self.0.p;
        let size = Shape::still(given.w as u32, given.h as u32);
        PlaneFormat::new(size, ChromaFormat::BY_NUMBER[given.layout as usize], given.bpc as u32)
    }

    pub fn paste(&self, planes: &mut Planes, place: Rect) {
        for plane in 0..self.format().chroma().planes() {
            for (to, from) in planes.rows_in(plane, place).zip(self.rows(plane)) {
                to.copy_from_slice(&from[..to.len()]);
            }
        }
    }

    fn rows(&self, plane: usize) -> impl Iterator<Item = &[u8]> {
        let start = self.0.data[plane].expect("a picture has each plane of its format");
        let stride = self.0.stride[plane.min(1)] as usize;
        let format = self.format();
        let size = format.plane_size(plane);
        let row_bytes = size.width as usize * format.sample_bytes();
        // SAFETY: the plane has that many rows, a stride apart, and lives as long as `self`.
        (0..size.height as usize).map(move |row| unsafe {
            std::slice::from_raw_parts(start.as_ptr().cast::<u8>().add(row * stride), row_bytes)
        })
    }
}

impl Drop for Picture {
    fn drop(&mut self) {
        // SAFETY: it is empty, or as the decoder wrote it.
        unsafe { dav1d_picture_unref(pointer(&mut *self.0)) };
        // That leaves an empty picture, which owns a new list of no metadata.
        if let Some(list) = self.0.itut_t35_ref.take() {
            // SAFETY: this is the only reference to it.
            drop(unsafe { list.into_arc() });
        }
    }
}
