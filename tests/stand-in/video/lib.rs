//! A stand-in for `libnvcuvid.so.1`, over the stand-in driver. `docs/testing.md` describes it.
//!
//! It has the habits that an H100 was seen to have. A surface keeps its last picture wherever a damaged
//! one stops. Only HEVC has a status. A VP8 frame with no segments is spoilt by those of the frame before.

// The functions have NVIDIA's names and contracts. The included modules have more than is used here.
#![allow(non_snake_case, clippy::missing_safety_doc, dead_code, unused_imports)]

macro_rules! simd {
    ($function:item) => {
        $function
    };
}

#[path = "../../../src/cuda/driver/video/abi.rs"]
mod abi;
#[path = "../../../src/backend/hevc/mod.rs"]
mod headers;
#[path = "../../../src/cpu/hevc/mod.rs"]
mod hevc;
mod pictures;

/// Where the decoder looks for its headers.
mod backend {
    pub(crate) use crate::headers as hevc;
}

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

use abi::{Caps, Creation, Handle, Mapping, Picture, Resizing, Status};
use libloading::Library;

type Code = u32;
const INVALID_VALUE: Code = 1;
const INVALID_CONTEXT: Code = 201;
const NOT_SUPPORTED: Code = 801;
const DECODE_ERROR: u32 = 8;
const ENGINES: u8 = 2;

/// Calls a function of the stand-in driver, and returns from the caller's closure if that fails.
macro_rules! driver {
    ($name:ident($($argument:expr => $kind:ty),*)) => {{
        static DRIVER: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.unwrap());
        let name = stringify!($name).as_bytes();
        match unsafe { DRIVER.get::<unsafe extern "C" fn($($kind),*) -> Code>(name).unwrap()($($argument),*) } {
            0 => Ok(()),
            code => Err(code),
        }
    }};
}

/// Counts a call, fails it if a test has asked for that, and checks that a context is current.
fn call(name: &CStr, work: impl FnOnce() -> Result<(), Code>) -> Code {
    let outcome = || {
        driver!(stand_in_count(name.as_ptr() => *const c_char))?;
        let mut context = std::ptr::null_mut();
        driver!(cuCtxGetCurrent(&mut context => *mut *mut c_void))?;
        if context.is_null() { Err(INVALID_CONTEXT) } else { work() }
    };
    outcome().err().unwrap_or(0)
}

fn require(holds: bool) -> Result<(), Code> {
    if holds { Ok(()) } else { Err(INVALID_VALUE) }
}

/// Its planes have the decoder's largest size, whatever the picture's is.
#[derive(Clone, Default)]
struct Surface {
    planes: [Vec<u16>; 3],
    status: u32,
}

struct Decoder {
    codec: u32,
    is_halved: bool,
    bits: u32,
    max: [usize; 2],
    size: [usize; 2],
    surfaces: Vec<Surface>,
    /// Whether the last VP8 frame that set its segments gave them a map, and so values other than 0.
    has_stale_segments: bool,
    /// The device memory that a surface is copied to, and whether it is in the caller's hands.
    output: u64,
    is_mapped: bool,
}

fn min_size(codec: u32) -> [u16; 2] {
    if codec == abi::VP8 { [48, 16] } else { [144, 144] }
}

#[unsafe(no_mangle)]
extern "C" fn cuvidGetDecoderCaps(caps: &mut Caps) -> Code {
    call(c"cuvidGetDecoderCaps", || {
        let is_deep = caps.extra_bits > 0;
        // Unlike an H100, it has no 12 bits and no 8192 pixels, so that tests meet those limits.
        caps.formats = match (caps.codec, caps.chroma, caps.extra_bits) {
            (abi::VP8, abi::CHROMA_420, 0) | (abi::HEVC, abi::CHROMA_420, 0 | 2) => {
                1 | u16::from(is_deep) << 1
            }
            (abi::HEVC, abi::CHROMA_444, 0 | 2) => 4 << u16::from(is_deep),
            _ => return Ok(()),
        };
        caps.is_supported = 1;
        caps.engines = ENGINES;
        [caps.min_width, caps.min_height] = min_size(caps.codec);
        [caps.max_width, caps.max_height] = [2048; 2];
        caps.max_macroblocks = 128 * 128;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuvidCreateDecoder(handle: &mut Handle, how: &Creation) -> Code {
    call(c"cuvidCreateDecoder", || {
        let max = [how.max_width, how.max_height].map(|side| side as usize);
        require(max[0].max(max[1]) <= 2048 && how.output_surfaces > 0)?;
        let mut output = 0;
        driver!(cuMemAlloc_v2(&mut output => *mut u64, 6 * max[0] * max[1] => usize))?;
        let surface = Surface { planes: [(); 3].map(|()| vec![0; max[0] * max[1]]), status: 0 };
        let decoder = Decoder {
            codec: how.codec,
            is_halved: how.chroma == abi::CHROMA_420,
            bits: 8 + how.extra_bits as u32,
            max,
            size: [how.width, how.height].map(|side| side as usize),
            surfaces: vec![surface; how.surfaces as usize],
            has_stale_segments: false,
            output,
            is_mapped: false,
        };
        *handle = Box::into_raw(Box::new(decoder)).cast();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuvidDestroyDecoder(decoder: Box<Decoder>) -> Code {
    call(c"cuvidDestroyDecoder", || driver!(cuMemFree_v2(decoder.output => u64)))
}

#[unsafe(no_mangle)]
extern "C" fn cuvidReconfigureDecoder(decoder: &mut Decoder, how: &Resizing) -> Code {
    call(c"cuvidReconfigureDecoder", || {
        let size = [how.width, how.height].map(|side| side as usize);
        let fits = |axis: usize| {
            (min_size(decoder.codec)[axis].into()..=decoder.max[axis]).contains(&size[axis])
        };
        require(
            fits(0) && fits(1) && [how.output_width, how.output_height] == [how.width, how.height],
        )?;
        decoder.size = size;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuvidDecodePicture(decoder: &mut Decoder, picture: &Picture) -> Code {
    call(c"cuvidDecodePicture", || {
        require((picture.surface as usize) < decoder.surfaces.len())?;
        let data = unsafe { std::slice::from_raw_parts(picture.data, picture.data_bytes as usize) };
        let starts = unsafe {
            std::slice::from_raw_parts(picture.slice_starts, picture.slices as usize + 1)
        };
        // A test may have the hardware give up on a picture, and say nothing.
        let gives_up = driver!(stand_in_count(c"video_engine".as_ptr() => *const c_char)).is_err();
        let is_sound = match decoder.codec {
            _ if gives_up => false,
            abi::VP8 => pictures::vp8(decoder, picture, data)?,
            _ => pictures::hevc(decoder, picture, data, starts)?,
        };
        decoder.surfaces[picture.surface as usize].status =
            if is_sound { abi::DECODED } else { DECODE_ERROR };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuvidGetDecodeStatus(decoder: &Decoder, surface: u32, status: &mut Status) -> Code {
    call(c"cuvidGetDecodeStatus", || {
        status.status = decoder.surfaces.get(surface as usize).ok_or(INVALID_VALUE)?.status;
        if decoder.codec == abi::HEVC { Ok(()) } else { Err(NOT_SUPPORTED) }
    })
}

impl Decoder {
    /// A surface as the caller gets it, and the bytes in each of its rows.
    fn laid_out(&self, surface: &Surface) -> (Vec<u8>, usize) {
        let [width, height] = self.size;
        let sample_bytes = self.bits.div_ceil(8) as usize;
        let pitch = (width * sample_bytes).next_multiple_of(256);
        let mut bytes = Vec::new();
        let mut put_plane = |rows: usize, sample: &dyn Fn(usize, usize) -> u16| {
            for y in 0..rows {
                let levels =
                    (0..width).map(|x| sample(x, y) << (8 * sample_bytes as u32 - self.bits));
                bytes.extend(
                    levels.flat_map(|level| level.to_le_bytes().into_iter().take(sample_bytes)),
                );
                bytes.resize(bytes.len().next_multiple_of(pitch), 0xaa);
            }
        };
        let at = |plane: usize, x: usize, y: usize| surface.planes[plane][y * self.max[0] + x];
        put_plane(height, &|x, y| at(0, x, y));
        match self.is_halved {
            true => put_plane(height / 2, &|x, y| at(1 + x % 2, x / 2, y)),
            false => (1..3).for_each(|plane| put_plane(height, &|x, y| at(plane, x, y))),
        }
        (bytes, pitch)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuvidMapVideoFrame64(
    decoder: &mut Decoder,
    surface: u32,
    address: &mut u64,
    pitch: &mut u32,
    how: &Mapping,
) -> Code {
    call(c"cuvidMapVideoFrame64", || {
        require(!decoder.is_mapped && how.is_progressive == 1)?;
        let (bytes, row_bytes) =
            decoder.laid_out(decoder.surfaces.get(surface as usize).ok_or(INVALID_VALUE)?);
        driver!(cuMemcpyHtoDAsync_v2(
            decoder.output => u64, bytes.as_ptr() => *const u8, bytes.len() => usize, how.stream => *mut c_void
        ))?;
        driver!(cuStreamSynchronize(how.stream => *mut c_void))?;
        decoder.is_mapped = true;
        *address = decoder.output;
        *pitch = row_bytes as u32;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuvidUnmapVideoFrame64(decoder: &mut Decoder, address: u64) -> Code {
    call(c"cuvidUnmapVideoFrame64", || {
        require(std::mem::take(&mut decoder.is_mapped) && address == decoder.output)
    })
}
