//! JPEGs of every kind, written by libjpeg's encoder, and ways to damage them.

// libjpeg has only a C interface.
#![allow(unsafe_code)]

use mozjpeg_sys::*;

use super::*;

/// Each component's blocks across and down an MCU.
pub type Sampling = [(i32, i32); 3];

pub const FULL: Sampling = [(1, 1); 3];
pub const QUARTER: Sampling = luma(2, 2);
pub const SAMPLINGS: [Sampling; 10] = [
    FULL,
    QUARTER,
    luma(2, 1),
    luma(1, 2),
    luma(4, 1),
    luma(1, 4),
    luma(4, 2),
    luma(3, 1),
    [(2, 2), (2, 1), (1, 2)],
    [(1, 1), (2, 2), (1, 1)],
];

const fn luma(across: i32, down: i32) -> Sampling {
    [(across, down), (1, 1), (1, 1)]
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Colours {
    Grey,
    YCbCr,
    Rgb,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scans {
    /// One, with the standard's codes.
    Standard,
    /// One, with codes of its own.
    Optimised,
    Progressive,
    EachComponent,
    Arithmetic,
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub quality: u8,
    pub colours: Colours,
    pub sampling: Sampling,
    pub scans: Scans,
    /// In MCUs, or 0.
    pub restart_interval: u32,
}

impl Recipe {
    /// What a camera writes.
    pub const USUAL: Self = Self {
        quality: 90,
        colours: Colours::YCbCr,
        sampling: QUARTER,
        scans: Scans::Standard,
        restart_interval: 0,
    };

    pub fn random(rng: &mut Rng) -> Self {
        use {Colours::*, Scans::*};
        let scans = [Standard, Standard, Optimised, Optimised, Progressive];
        Self {
            quality: rng.choice([3, 50, 80, 92, 100]).unwrap(),
            colours: rng.choice([Grey, Grey, YCbCr, YCbCr, YCbCr, YCbCr, YCbCr, Rgb]).unwrap(),
            sampling: rng.choice(SAMPLINGS).unwrap(),
            scans: match rng.u8(..16) {
                0 => EachComponent,
                1 => Arithmetic,
                _ => rng.choice(scans).unwrap(),
            },
            restart_interval: rng.choice([0, 0, 0, 1, 7, 100]).unwrap(),
        }
    }

    pub fn write(self, image: &Image) -> Vec<u8> {
        let scan_of = |component| jpeg_scan_info {
            comps_in_scan: 1,
            component_index: [component, 0, 0, 0],
            Ss: 0,
            Se: 63,
            Ah: 0,
            Al: 0,
        };
        let each_component = [0, 1, 2].map(scan_of);
        let mut file = vec![0; 32 * (image.width as usize + 32) * (image.height as usize + 32)];
        let (mut start, mut length) = (file.as_mut_ptr(), file.len() as _);
        // SAFETY: libjpeg's documented calls, in their order, on values that outlive them. The file
        // has room, so libjpeg does not move it.
        unsafe {
            let mut errors = std::mem::zeroed();
            let mut jpeg: jpeg_compress_struct = std::mem::zeroed();
            jpeg.common.err = jpeg_std_error(&mut errors);
            jpeg_create_compress(&mut jpeg);
            // Without mozjpeg's additions, this is libjpeg-turbo.
            let plain = JINT_COMPRESS_PROFILE_VALUE::JCP_FASTEST as _;
            jpeg_c_set_int_param(&mut jpeg, J_INT_PARAM::JINT_COMPRESS_PROFILE, plain);
            jpeg_mem_dest(&mut jpeg, &mut start, &mut length);
            (jpeg.image_width, jpeg.image_height) = image.size();
            (jpeg.input_components, jpeg.in_color_space) = (4, JCS_EXT_RGBA);
            jpeg_set_defaults(&mut jpeg);
            jpeg_set_colorspace(
                &mut jpeg,
                [JCS_GRAYSCALE, JCS_YCbCr, JCS_RGB][self.colours as usize],
            );
            jpeg_set_quality(&mut jpeg, self.quality.into(), 1);
            let components =
                std::slice::from_raw_parts_mut(jpeg.comp_info, jpeg.num_components as _);
            for (component, sampling) in components.iter_mut().zip(self.sampling) {
                (component.h_samp_factor, component.v_samp_factor) = sampling;
            }
            jpeg.restart_interval = self.restart_interval;
            match self.scans {
                Scans::Standard => {}
                Scans::Optimised => jpeg.optimize_coding = 1,
                Scans::Progressive => jpeg_simple_progression(&mut jpeg),
                Scans::EachComponent => {
                    (jpeg.scan_info, jpeg.num_scans) =
                        (each_component.as_ptr(), jpeg.num_components)
                }
                Scans::Arithmetic => jpeg.arith_code = 1,
            }
            jpeg_start_compress(&mut jpeg, 1);
            for row in image.pixels.chunks(image.width as usize) {
                jpeg_write_scanlines(&mut jpeg, &row.as_flattened().as_ptr(), 1);
            }
            jpeg_finish_compress(&mut jpeg);
            jpeg_destroy_compress(&mut jpeg);
        }
        file[..length as usize].to_vec()
    }
}

/// The sample photo at this size, with grain.
pub fn photo(width: u32, height: u32) -> Image {
    static PHOTO: std::sync::LazyLock<Image> = std::sync::LazyLock::new(|| Image::decode(ROCKET));
    let size = Composite::new().width(width).height(height).fit(Fit::Fill);
    let (photo, mut rng) = (PHOTO.resize(&cpu(), &size), Rng::with_seed(1));
    Image::new(width, height, |x, y| photo.at(x, y).map(|level| level.saturating_add(rng.u8(..8))))
}

/// A photo, noise or something flat, with sides of up to `longest`.
pub fn picture(rng: &mut Rng, longest: u32) -> Image {
    let [width, height] = [(); 2].map(|()| {
        let longest = rng.choice([9, 40, longest, longest]).unwrap();
        rng.u32(1..=longest)
    });
    picture_of(width, height, rng)
}

pub fn picture_of(width: u32, height: u32, rng: &mut Rng) -> Image {
    if rng.u8(..3) == 0 { photo(width, height) } else { Image::random(rng, width, height, 1) }
}

/// `file` with an EXIF orientation, from 1 to 8.
pub fn oriented(file: &[u8], orientation: u8) -> Vec<u8> {
    let exif = b"\xff\xe1\0\x22Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
    [&file[..2], exif, &[orientation, 0, 0, 0, 0, 0, 0, 0], &file[2..]].concat()
}

/// The ways in which a file is damaged at byte `at`, by name.
pub fn damaged(file: &[u8], at: usize) -> [(&'static str, Vec<u8>); 6] {
    let (head, tail) = file.split_at(at);
    let after = |bytes: usize| &tail[bytes.min(tail.len())..];
    [
        ("hole", [head, after(700)].concat()),
        ("zeros", [head, &[0; 700], after(700)].concat()),
        ("repeat", [head, &head[at.saturating_sub(700)..], tail].concat()),
        ("cut", head.to_vec()),
        ("early end", [head, b"\xff\xd9", after(2)].concat()),
        ("stray restart", [head, b"\xff\xd3", after(2)].concat()),
    ]
}

/// Of two opaque pictures, in dB.
pub fn psnr(a: &Image, b: &Image) -> f64 {
    assert_eq!(a.size(), b.size());
    let pairs = a.pixels.as_flattened().iter().zip(b.pixels.as_flattened());
    let error: f64 = pairs.map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * 3.0 * a.pixels.len() as f64 / error).log10()
}
