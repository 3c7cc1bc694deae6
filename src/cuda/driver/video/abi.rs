//! The structs of NVIDIA's video decoding interface, as version 11.1 of its `cuviddec.h` lays them out.
//! Later versions give meanings only to what is reserved here, and must be zero.
//!
//! The stand-in for the library includes this file too.

// Only the library reads most of these fields.
#![allow(dead_code)]

use std::ffi::{c_ulong, c_void};

use bytemuck::{Pod, Zeroable};

pub const HEVC: u32 = 8;
pub const VP8: u32 = 9;
pub const CHROMA_420: u32 = 1;
pub const CHROMA_444: u32 = 3;
/// The flag that asks for the dedicated engines.
pub const PREFER_ENGINES: c_ulong = 4;
/// The status of a picture that was decoded with no error.
pub const DECODED: u32 = 2;

/// A decoder.
pub type Handle = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy, Zeroable)]
pub struct Caps {
    pub codec: u32,
    pub chroma: u32,
    pub extra_bits: u32,
    pub reserved: [u32; 3],
    pub is_supported: u8,
    /// Drivers before 470 leave it at 0.
    pub engines: u8,
    /// A bit for each format of surface.
    pub formats: u16,
    pub max_width: u32,
    pub max_height: u32,
    pub max_macroblocks: u32,
    pub min_width: u16,
    pub min_height: u16,
    pub reserved_after: [u32; 11],
}

#[repr(C)]
#[derive(Zeroable)]
pub struct Creation {
    pub width: c_ulong,
    pub height: c_ulong,
    pub surfaces: c_ulong,
    pub codec: u32,
    pub chroma: u32,
    pub flags: c_ulong,
    pub extra_bits: c_ulong,
    pub is_intra_only: c_ulong,
    pub max_width: c_ulong,
    pub max_height: c_ulong,
    pub reserved: c_ulong,
    /// Left, top, right and bottom.
    pub shown: [i16; 4],
    pub format: u32,
    pub deinterlacing: u32,
    pub output_width: c_ulong,
    pub output_height: c_ulong,
    pub output_surfaces: c_ulong,
    pub lock: usize,
    pub output_rect: [i16; 4],
    pub reserved_after: [c_ulong; 5],
}

#[repr(C)]
#[derive(Zeroable)]
pub struct Resizing {
    pub width: u32,
    pub height: u32,
    pub output_width: u32,
    pub output_height: u32,
    pub surfaces: u32,
    pub reserved: [u32; 12],
    pub shown: [i16; 4],
    pub output_rect: [i16; 4],
    pub reserved_after: [u32; 11],
}

#[repr(C)]
#[derive(Zeroable)]
pub struct Picture {
    pub macroblocks_across: u32,
    pub macroblocks_down: u32,
    pub surface: u32,
    pub fields: [u32; 3],
    pub data_bytes: u32,
    pub data: *const u8,
    pub slices: u32,
    pub slice_starts: *const u32,
    pub is_reference: u32,
    pub is_intra: u32,
    pub reserved: [u32; 30],
    /// It begins with a [`Vp8`] or an [`Hevc`].
    pub coding: [u8; 4096],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Vp8 {
    pub width: u32,
    pub height: u32,
    pub first_partition_bytes: u32,
    /// Surfaces, or 255 for none.
    pub references: [u8; 3],
    /// The low five bits of the frame's first byte, and then one that says if it sets its segments' values.
    pub flags: u8,
}

/// The fields have the names of the standard's syntax elements, some of them shortened.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Hevc {
    pub width: u32,
    pub height: u32,
    pub log2_min_coding_block_minus3: u8,
    pub log2_diff_max_min_coding_block: u8,
    pub log2_min_transform_block_minus2: u8,
    pub log2_diff_max_min_transform_block: u8,
    pub pcm_enabled: u8,
    pub log2_min_pcm_block_minus3: u8,
    pub log2_diff_max_min_pcm_block: u8,
    pub pcm_bit_depths_minus1: [u8; 2],
    pub pcm_loop_filter_disabled: u8,
    pub strong_intra_smoothing_enabled: u8,
    pub max_transform_hierarchy_depth_intra: u8,
    pub for_inter_sequences: [u8; 8],
    pub sample_adaptive_offset_enabled: u8,
    pub scaling_list_enabled: u8,
    pub is_irap: u8,
    pub is_idr: u8,
    pub bit_depths_minus8: [u8; 2],
    pub for_extensions: [u8; 14],

    pub dependent_slice_segments_enabled: u8,
    pub slice_segment_header_extension_present: u8,
    pub sign_data_hiding_enabled: u8,
    pub cu_qp_delta_enabled: u8,
    pub diff_cu_qp_delta_depth: u8,
    pub init_qp_minus26: i8,
    pub chroma_qp_offsets: [i8; 2],
    pub for_inter_prediction: [u8; 3],
    pub transform_skip_enabled: u8,
    pub transquant_bypass_enabled: u8,
    pub entropy_coding_sync_enabled: u8,
    pub log2_parallel_merge_level_minus2: u8,
    pub num_extra_slice_header_bits: u8,
    pub loop_filter_across_tiles_enabled: u8,
    pub loop_filter_across_slices_enabled: u8,
    pub output_flag_present: u8,
    pub for_inter_slices: [u8; 4],
    pub slice_chroma_qp_offsets_present: u8,
    pub deblocking_filter_override_enabled: u8,
    pub deblocking_filter_disabled: u8,
    pub beta_offset_div2: i8,
    pub tc_offset_div2: i8,
    pub tiles_enabled: u8,
    pub uniform_spacing: u8,
    pub for_tiles: [u8; 86],
    pub for_range_extensions: [u8; 60],

    pub reference_counts: [i32; 7],
    /// Surfaces, or -1 for none.
    pub references: [i32; 16],
    pub for_references: [u8; 168],
    /// Those for intra blocks come first.
    pub scaling_lists_4x4: [[u8; 16]; 6],
    pub scaling_lists_8x8: [[u8; 64]; 6],
    pub scaling_lists_16x16: [[u8; 64]; 6],
    pub scaling_lists_32x32: [[u8; 64]; 2],
    pub scaling_dc_16x16: [u8; 6],
    pub scaling_dc_32x32: [u8; 2],
}

#[repr(C)]
#[derive(Zeroable)]
pub struct Mapping {
    pub is_progressive: u32,
    pub for_other_inputs: [u32; 13],
    pub stream: *mut c_void,
    pub reserved: [u64; 25],
}

#[repr(C)]
#[derive(Zeroable)]
pub struct Status {
    pub status: u32,
    pub reserved: [u32; 31],
    pub reserved_after: [usize; 8],
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
const _: () = {
    assert!(
        size_of::<Caps>() == 88 && size_of::<Creation>() == 176 && size_of::<Resizing>() == 128
    );
    assert!(size_of::<Picture>() == 4280 && size_of::<Hevc>() == 1484);
    assert!(size_of::<Mapping>() == 264 && size_of::<Status>() == 192);
};
