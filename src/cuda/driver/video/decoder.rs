//! One video decoder, with its surfaces.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::abi::{self, Caps, Creation, Handle, Mapping, Picture, Resizing, Status};
use super::library::{Library, library};
use crate::backend::hevc::ChromaFormat;
use crate::backend::params::{Address, Surface};
use crate::cuda::driver::{Context, Queue};
use crate::pixels::Shape;
use crate::runtime::{Error, MIB, Result};

/// What is decoded. A decoder cannot change it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Codec {
    Vp8,
    Hevc { chroma: ChromaFormat, bits: u32 },
}

impl Codec {
    /// The library's numbers for the codec and its chroma, its bits over 8, and the format of its
    /// surfaces. `None` for chroma that the kernels do not read from a surface.
    fn numbers(self) -> Option<[u32; 4]> {
        let Self::Hevc { chroma, bits } = self else {
            return Some([abi::VP8, abi::CHROMA_420, 0, 0]);
        };
        let is_deep = u32::from(bits > 8);
        match chroma {
            ChromaFormat::Yuv420 => Some([abi::HEVC, abi::CHROMA_420, bits - 8, is_deep]),
            ChromaFormat::Yuv444 => Some([abi::HEVC, abi::CHROMA_444, bits - 8, 2 + is_deep]),
            ChromaFormat::Grey | ChromaFormat::Yuv422 => None,
        }
    }
}

/// What a card can do with a codec.
#[derive(Clone, Copy)]
pub(crate) struct Support {
    pub engines: usize,
    pub min: Shape,
    pub max: Shape,
    max_pixels: usize,
}

impl Support {
    /// It takes the driver about 8 ms to say.
    pub fn of(context: &Context, codec: Codec) -> Result<Option<Self>> {
        let (Some(library), Some([codec, chroma, extra_bits, format])) =
            (library(), codec.numbers())
        else {
            return Ok(None);
        };
        let mut caps = Caps { codec, chroma, extra_bits, ..Caps::zeroed() };
        // SAFETY: it only fills in the struct.
        context.call("ask about the video decoders", || unsafe { library.caps(&mut caps) })?;
        Ok((caps.is_supported != 0 && caps.formats >> format & 1 == 1).then(|| Self {
            engines: caps.engines.max(1).into(),
            min: Shape::still(caps.min_width.into(), caps.min_height.into()),
            max: Shape::still(caps.max_width, caps.max_height),
            max_pixels: 256 * caps.max_macroblocks as usize,
        }))
    }

    pub fn takes(&self, size: Shape) -> bool {
        (self.min.width..=self.max.width).contains(&size.width)
            && (self.min.height..=self.max.height).contains(&size.height)
            && size.pixels() <= self.max_pixels
    }
}

/// Decoders of one kind can stand in for each other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Kind {
    pub codec: Codec,
    /// It takes pictures up to this on either side.
    side: u32,
}

impl Kind {
    /// Phones' tiles fit in this.
    const TILE_SIDE: u32 = 1024;

    /// There are few kinds, so that decoders are reused.
    pub fn new(codec: Codec, size: Shape) -> Self {
        let smallest = if codec == Codec::Vp8 { 2048 } else { Self::TILE_SIDE };
        Self { codec, side: size.width.max(size.height).next_power_of_two().max(smallest) }
    }

    pub fn max_size(self) -> Shape {
        Shape::still(self.side, self.side)
    }

    /// How many pictures it can have in hand.
    pub fn surfaces(self) -> usize {
        if self.side == Self::TILE_SIDE { 8 } else { 1 }
    }

    /// A little more than the driver was seen to take, since it does not say.
    pub fn device_bytes(self) -> u64 {
        let (half_bytes, scratch) = match self.codec {
            Codec::Vp8 => (3, 0),
            Codec::Hevc { chroma, bits } => (
                if chroma == ChromaFormat::Yuv444 { 6 } else { 3 } * u64::from(bits.div_ceil(8)),
                3,
            ),
        };
        let surface = self.max_size().at(half_bytes) / 2;
        surface * (self.surfaces() as u64 + 1) + self.max_size().at(scratch) + 16 * MIB
    }
}

pub(crate) struct Decoder {
    context: Arc<Context>,
    library: &'static Library,
    raw: Handle,
    pub kind: Kind,
    size: Shape,
    /// A call has failed, so its state is unknown.
    pub(super) has_failed: bool,
}

// SAFETY: a decoder may be used from any thread that has its context current.
unsafe impl Send for Decoder {}
// SAFETY: every call on the handle borrows the decoder mutably.
unsafe impl Sync for Decoder {}

impl Decoder {
    /// It takes the driver 35 to 80 ms.
    pub(super) fn new(context: Arc<Context>, kind: Kind) -> Result<Self> {
        let found = library().zip(kind.codec.numbers());
        let (library, [codec, chroma, extra_bits, format]) =
            found.ok_or_else(|| Error::internal("there is no such video decoder"))?;
        let side = kind.side.into();
        let mut how = Creation {
            width: side,
            height: side,
            surfaces: kind.surfaces() as _,
            codec,
            chroma,
            flags: abi::PREFER_ENGINES,
            extra_bits: extra_bits.into(),
            is_intra_only: 1,
            max_width: side,
            max_height: side,
            shown: [0, 0, kind.side as i16, kind.side as i16],
            format,
            output_width: side,
            output_height: side,
            output_surfaces: 1,
            ..Creation::zeroed()
        };
        let mut raw = std::ptr::null_mut();
        // SAFETY: it only reads the struct, and writes the handle.
        context.call("make a video decoder", || unsafe { library.create(&mut raw, &mut how) })?;
        Ok(Self { context, library, raw, kind, size: kind.max_size(), has_failed: false })
    }

    fn call(
        &mut self,
        what: &str,
        call: impl FnOnce(&Library, Handle) -> cust::sys::CUresult,
    ) -> Result<()> {
        let outcome = self.context.call(what, || call(self.library, self.raw));
        self.has_failed |= outcome.is_err();
        outcome
    }

    /// For the pictures to come. It must have none in hand.
    pub fn resize(&mut self, size: Shape) -> Result<()> {
        if size == self.size {
            return Ok(());
        }
        let Shape { width, height, .. } = size;
        let mut how = Resizing {
            width,
            height,
            output_width: width,
            output_height: height,
            surfaces: self.kind.surfaces() as u32,
            shown: [0, 0, width as i16, height as i16],
            ..Resizing::zeroed()
        };
        self.size = size;
        // SAFETY: it only reads the struct, and refuses a size that is too large.
        self.call("resize a video decoder", |library, raw| unsafe { library.resize(raw, &mut how) })
    }

    /// Starts on a picture of the decoder's size. `coding` is the struct for its codec.
    pub fn submit(
        &mut self,
        surface: usize,
        coding: &impl Pod,
        data: &[u8],
        slice_starts: &[u32],
    ) -> Result<()> {
        // The library reads one more than there are.
        let starts = [slice_starts, &[data.len() as u32]].concat();
        let mut picture = Picture {
            macroblocks_across: self.size.width.div_ceil(16),
            macroblocks_down: self.size.height.div_ceil(16),
            surface: surface as u32,
            data_bytes: data.len() as u32,
            data: data.as_ptr(),
            slices: slice_starts.len() as u32,
            slice_starts: starts.as_ptr(),
            is_reference: 1,
            is_intra: 1,
            ..Picture::zeroed()
        };
        picture.coding[..size_of_val(coding)].copy_from_slice(bytemuck::bytes_of(coding));
        // SAFETY: it copies the data and the starts before it returns.
        self.call("decode a picture", |library, raw| unsafe { library.decode(raw, &mut picture) })
    }

    /// Waits for a surface's picture, and has `read` queue the kernels that read it. The surface must
    /// get no other picture until the queue has drained.
    pub fn read(
        &mut self,
        queue: &Queue<'_>,
        surface: usize,
        read: impl FnOnce(Surface) -> Result<()>,
    ) -> Result<()> {
        let mut how =
            Mapping { is_progressive: 1, stream: queue.stream().cast(), ..Mapping::zeroed() };
        let mut address = 0;
        let mut pitch = 0;
        // SAFETY: the stream is live. The library's copy, the kernels and its next copy run on it in order.
        self.call("map a decoded picture", |library, raw| unsafe {
            library.map(raw, surface as u32, &mut address, &mut pitch, &mut how)
        })?;
        let Shape { width, height, .. } = self.size;
        let outcome =
            read(Surface { samples: Address::from_raw(address), pitch, width, height, unused: 0 });
        // SAFETY: it has just been mapped.
        self.call("unmap a decoded picture", |library, raw| unsafe {
            library.unmap(raw, address)
        })?;
        outcome
    }

    /// Whether the picture that was last read from a surface had no error. Only HEVC can tell.
    pub fn was_sound(&mut self, surface: usize) -> Result<bool> {
        let mut status = Status::zeroed();
        // SAFETY: it only fills in the struct.
        self.call("ask about a decoded picture", |library, raw| unsafe {
            library.status(raw, surface as u32, &mut status)
        })?;
        Ok(status.status == abi::DECODED)
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // SAFETY: nothing is mapped, and the handle is not used again.
        self.context
            .release("destroy a video decoder", || unsafe { self.library.destroy(self.raw) });
    }
}
