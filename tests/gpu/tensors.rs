//! Clips in device memory, and callers' tensors as inputs.

#![allow(unsafe_code)]

use common::*;
use cust::context::Context;
use cust::device::Device;
use cust::memory::DeviceBuffer;

use crate::{cases, gpu};

#[test]
#[ignore = "needs a GPU"]
fn clips_equal_the_cpus() {
    let engine = gpu();
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    for seed in 0..cases(48) {
        let rng = &mut Rng::with_seed(seed);
        let dtype =
            [Dtype::Uint8, Dtype::Float16, Dtype::Bfloat16, Dtype::Float32][seed as usize % 4];
        let axes = [Axes::Thwc, Axes::Tchw, Axes::Cthw][seed as usize % 3];
        let mut form = Clips::new(rng.usize(1..7), rng.u32(1..40), rng.u32(1..40));
        form = form.dtype(dtype).axes(axes).resize(Composite::new().filter(Filter::Area));
        if dtype != Dtype::Uint8 {
            form = form.normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4]);
        }
        let files = [
            Gif::random(rng, 40).bytes(),
            b"GIF89a".to_vec(),
            Image::random(rng, 31, 17, 3).encode(Format::Apng),
            Image::random(rng, 20, 25, 1).encode(Format::Jpeg),
            Gif::random(rng, 40).bytes(),
        ];
        let mut expected = vec![0; files.len() * form.bytes()];
        cpu().clips(files.iter().map(|file| cpu().job(file)), &form, &mut expected).unwrap();

        let jobs = || files.iter().map(|file| engine.job(file));
        let (clips, results) = engine.device_clips(jobs(), &form).unwrap();
        assert!(results.iter().map(Result::is_ok).eq([true, false, true, true, true]));
        let mut got = vec![1u8; expected.len()];
        // SAFETY: both sides have that many bytes.
        unsafe { cust::sys::cuMemcpyDtoH_v2(got.as_mut_ptr().cast(), clips.pointer(), got.len()) };
        assert!(got == expected, "on the device: {form:?}");

        got.fill(1);
        engine.clips(jobs(), &form, &mut got).unwrap();
        assert!(got == expected, "on the host: {form:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn clips_that_do_not_fit_the_cap_are_refused() {
    let engine = crate::builder().device_memory(1 << 20).build().unwrap();
    let refusal = engine.device_clips([engine.job(ORBIT)], &Clips::new(8, 224, 224)).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::OutOfMemory);
}

#[test]
#[ignore = "needs a GPU"]
fn a_tensor_with_any_strides_is_an_input() {
    let engine = gpu();
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    let formats = [PixelFormat::Gray, PixelFormat::GrayAlpha, PixelFormat::Rgb, PixelFormat::Rgba];
    for seed in 0..cases(120) {
        let rng = &mut Rng::with_seed(seed);
        let channels = 4 - seed as usize % 4;
        let lengths = [rng.usize(1..6), rng.usize(1..20), rng.usize(1..50), channels];
        // Some lie back to back. In the others the axes come in any order, padded or backwards.
        let is_plain = seed % 3 == 0;
        let mut order = [3, 2, 1, 0];
        if !is_plain {
            rng.shuffle(&mut order);
        }
        let (mut strides, mut first, mut length) = ([0; 4], 0, 1);
        for axis in order {
            let is_backwards = !is_plain && rng.bool();
            strides[axis] = if is_backwards { -length } else { length };
            first += if is_backwards { length * (lengths[axis] as i64 - 1) } else { 0 };
            length *= lengths[axis] as i64 + i64::from(!is_plain && rng.bool());
        }
        let bytes = Vec::from_iter((0..length).map(|_| rng.u8(..)));
        let [count, height, width, _] = lengths;
        let packed = Vec::from_iter((0..lengths.iter().product()).map(|at: usize| {
            let place = [
                at / channels / width / height,
                at / channels / width % height,
                at / channels % width,
                at % channels,
            ];
            let offset: i64 =
                place.iter().zip(strides).map(|(&at, stride)| at as i64 * stride).sum();
            bytes[(first + offset) as usize]
        }));

        let buffer = DeviceBuffer::from_slice(&bytes).unwrap();
        let pointer = buffer.as_device_ptr().as_raw() + first as u64;
        let (format, stride) = (formats[channels - 1], width * channels);
        let (width, height) = (width as u32, height as u32);
        // SAFETY: the strides keep inside the buffer, which outlives the frames.
        let frames = unsafe {
            DeviceFrames::from_raw_strided(pointer, strides, format, width, height, count, 0)
        };
        let options = Composite::new().width(rng.u32(1..30)).filter(Filter::Area);
        let step = rng.usize(1..3);
        let expected =
            cpu().composite(Input::pixels(width, height, format, stride, &packed), &options);
        let png = |job: Job<'_>| job.step(step).encode(Format::Png).unwrap().value;
        let made = png(engine.composite(&frames, &options));
        assert!(made == png(expected), "{lengths:?} by {strides:?}");
    }
}
