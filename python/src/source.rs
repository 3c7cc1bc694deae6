//! What a job reads, in a form that any thread can use without the GIL.

use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::time::Duration;

use frameseam::image::{DynamicImage, ImageBuffer};
use frameseam::{Input, Job, PixelFormat};
use numpy::ndarray::Dimension;
use numpy::{
    PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArray4, PyUntypedArrayMethods,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use crate::device::{DeviceArray, ForeignFrames};
use crate::report::{Failure, Result};

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Source {
    data: Data,
    /// For frames that bring no timing.
    pub delay: Duration,
    /// One for each frame, in place of that.
    delays: Option<Vec<Duration>>,
    /// Whether it is a copy of pixels that came from a lossy file.
    is_lossy: bool,
}

/// In milliseconds.
#[derive(FromPyObject)]
enum Delay {
    ForAll(f64),
    ForEach(Vec<f64>),
}

enum Data {
    Encoded(PyBackedBytes),
    EncodedArray(ArrayBytes),
    File(PathBuf),
    Joined(Vec<PyBackedBytes>),
    Pixels(Pixels),
    Deep(DynamicImage),
    Own(Py<DeviceArray>),
    Foreign(ForeignFrames),
}

/// The axes of a tensor: frames, height, width and channels.
pub struct Axes {
    pub count: usize,
    pub width: u32,
    pub height: u32,
    pub format: PixelFormat,
}

impl Axes {
    pub fn of([count, height, width, channels]: [usize; 4]) -> Result<Self> {
        let format = match channels {
            1 => PixelFormat::Gray,
            2 => PixelFormat::GrayAlpha,
            3 => PixelFormat::Rgb,
            4 => PixelFormat::Rgba,
            _ => {
                return Err(Failure::input(format!(
                    "the tensor's last axis has {channels} items, but must hold 1 to 4 channels; \
                     move the channels there, or for grey frames add such an axis"
                )));
            }
        };
        let side = |length: usize| {
            u32::try_from(length)
                .map_err(|_| Failure::input(format!("no picture is {length} long")))
        };
        Ok(Self { count, width: side(width)?, height: side(height)?, format })
    }
}

/// The bytes of a numpy array, which lie back to back.
struct ArrayBytes {
    bytes: NonNull<[u8]>,
    _array: Py<PyAny>,
}

// SAFETY: the bytes are only read, and the array that keeps them alive may go to any thread.
#[allow(unsafe_code)]
unsafe impl Send for ArrayBytes {}
// SAFETY: as above.
#[allow(unsafe_code)]
unsafe impl Sync for ArrayBytes {}

impl ArrayBytes {
    fn of<D: Dimension>(array: &PyReadonlyArray<'_, u8, D>) -> Result<Self> {
        let bytes = array.as_slice().map_err(Failure::input)?.into();
        Ok(Self { bytes, _array: array.as_any().clone().unbind() })
    }

    #[allow(unsafe_code)]
    fn get(&self) -> &[u8] {
        // SAFETY: the array is alive, and numpy does not move one that is referred to. As with any
        // numpy call that releases the GIL, other threads must leave it alone meanwhile.
        unsafe { self.bytes.as_ref() }
    }
}

struct Pixels {
    bytes: ArrayBytes,
    axes: Axes,
    stride: usize,
}

impl Pixels {
    fn input(&self) -> Input<'_> {
        let Axes { width, height, format, .. } = self.axes;
        Input::pixels(width, height, format, self.stride, self.bytes.get())
    }
}

fn milliseconds(count: f64) -> Result<Duration> {
    let delay = Duration::try_from_secs_f64(count / 1e3).ok();
    delay.ok_or_else(|| {
        Failure::options(format!("`delay`: {count} is not a number of milliseconds"))
    })
}

impl Source {
    fn new(data: Data) -> Self {
        Self { data, delay: Duration::ZERO, delays: None, is_lossy: false }
    }

    /// `None` unless it is bytes, a path or a contiguous array of a file's bytes.
    pub fn of_file(given: &Bound<'_, PyAny>) -> Option<Self> {
        let data = if given.is_instance_of::<PyBytes>() {
            Data::Encoded(given.extract().ok()?)
        } else if given.is_instance_of::<PyString>()
            || given.hasattr(intern!(given.py(), "__fspath__")).ok()?
        {
            Data::File(given.extract().ok()?)
        } else {
            Data::EncodedArray(
                ArrayBytes::of(&given.extract::<PyReadonlyArray1<'_, u8>>().ok()?).ok()?,
            )
        };
        Some(Self::new(data))
    }

    fn with_delay(data: Data, delay: Delay) -> Result<Self> {
        Ok(match delay {
            Delay::ForAll(delay) => Self { delay: milliseconds(delay)?, ..Self::new(data) },
            Delay::ForEach(delays) => {
                let delays = delays.into_iter().map(milliseconds).collect::<Result<_>>()?;
                Self { delays: Some(delays), ..Self::new(data) }
            }
        })
    }

    /// Tells a job on this source what its input cannot.
    pub fn describe_to<'a, R>(&self, mut job: Job<'a, R>) -> Job<'a, R> {
        if let Some(delays) = &self.delays {
            job = job.delays(delays.iter().copied());
        }
        if self.is_lossy { job.lossy_source() } else { job }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Data::File(path) = &self.data { Some(path) } else { None }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Data::Encoded(bytes) = &self.data { Some(bytes) } else { None }
    }

    /// The files, if there are several to join.
    pub fn parts(&self) -> Option<&[PyBackedBytes]> {
        if let Data::Joined(files) = &self.data { Some(files) } else { None }
    }

    pub fn input(&self) -> Result<Input<'_>> {
        let input = match &self.data {
            Data::Encoded(bytes) => Input::encoded(bytes),
            Data::EncodedArray(bytes) => Input::encoded(bytes.get()),
            Data::File(path) => Input::file(path),
            Data::Joined(_) => return Err(Failure::options("a job in a batch cannot join files")),
            Data::Pixels(pixels) => pixels.input(),
            Data::Deep(image) => Input::image(image),
            Data::Own(array) => array.get().frames()?.into(),
            Data::Foreign(foreign) => (&foreign.frames).into(),
        };
        Ok(input.delay(self.delay))
    }
}

/// Delays are in milliseconds, and arrays are contiguous.
#[pymethods]
impl Source {
    #[staticmethod]
    fn encoded(bytes: PyBackedBytes, is_lossy: bool) -> Self {
        Self { is_lossy, ..Self::new(Data::Encoded(bytes)) }
    }

    #[staticmethod]
    fn file(path: PathBuf) -> Self {
        Self::new(Data::File(path))
    }

    #[staticmethod]
    fn joined(files: Vec<PyBackedBytes>, delay: Delay) -> Result<Self> {
        Self::with_delay(Data::Joined(files), delay)
    }

    #[staticmethod]
    fn pixels(array: PyReadonlyArray4<'_, u8>, delay: Delay) -> Result<Self> {
        let shape @ [.., width, channels]: [usize; 4] = array.as_array().dim().into();
        let pixels = Pixels {
            bytes: ArrayBytes::of(&array)?,
            axes: Axes::of(shape)?,
            stride: width * channels,
        };
        Self::with_delay(Data::Pixels(pixels), delay)
    }

    /// One picture with 16 bits a channel.
    #[staticmethod]
    fn deep(array: PyReadonlyArray3<'_, u16>, delay: Delay) -> Result<Self> {
        let shape = array.shape();
        let Axes { width, height, format, .. } = Axes::of([1, shape[0], shape[1], shape[2]])?;
        let samples = array.as_slice().map_err(Failure::input)?.to_vec();
        let image = match format {
            PixelFormat::Gray => {
                ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma16)
            }
            PixelFormat::GrayAlpha => {
                ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA16)
            }
            PixelFormat::Rgb => {
                ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16)
            }
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba16),
        };
        let image = image.ok_or_else(|| Failure::input("the array is shorter than its shape"))?;
        Self::with_delay(Data::Deep(image), delay)
    }

    /// An earlier job's frames on a GPU.
    #[staticmethod]
    fn own(array: Py<DeviceArray>, delay: Delay) -> Result<Self> {
        Self::with_delay(Data::Own(array), delay)
    }

    /// Another library's tensor on a GPU, as a DLPack capsule that is ready on the default stream.
    #[staticmethod]
    fn foreign(capsule: &Bound<'_, PyAny>, delay: Delay) -> Result<Self> {
        Self::with_delay(Data::Foreign(ForeignFrames::of_capsule(capsule)?), delay)
    }
}
