//! The HEVC decoder's planes, before any conversion. Its modules use nothing else of the crate.

#![allow(dead_code, unused_imports)]

macro_rules! simd {
    ($function:item) => {
        $function
    };
}

#[path = "../src/backend/hevc/mod.rs"]
mod headers;
#[path = "../src/cpu/hevc/mod.rs"]
mod hevc;

/// Where the decoder looks for its headers.
mod backend {
    pub(crate) use crate::headers as hevc;
}

#[test]
fn random_syntax_gives_the_planes_that_other_decoders_give() {
    for (number, (file, expected)) in common::heif::RANDOM_SYNTAX.into_iter().enumerate() {
        let meta = heic_rs::meta::parse(file).unwrap();
        let settings = meta.props.find(meta.primary, b"hvcC").unwrap().payload;
        let data = meta.item_data(file, meta.primary).unwrap();
        let picture = headers::CodedPicture::parse(settings, &data).unwrap();
        let decoded = hevc::decode(&picture, &|| false);
        assert!(decoded.fault.is_none(), "file {number}: {:?}", decoded.fault);
        let sample_bytes = picture.sequence.bits.div_ceil(8) as usize;
        let samples = decoded.planes.iter().flat_map(|plane| &plane.samples);
        let bytes = samples.flat_map(|sample| sample.to_le_bytes().into_iter().take(sample_bytes));
        assert_eq!(crc32fast::hash(&Vec::from_iter(bytes)), expected, "file {number}");
    }
}
