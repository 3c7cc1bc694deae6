//! Decodes a picture from nothing but what the real library is given. Each function says whether it was sound.

use libwebp_sys::WebPDecodeYUVInto;

use crate::abi::{Hevc, Picture, Vp8};
use crate::headers::{
    ChromaFormat, CodedPicture, Deblocking, Pcm, ScalingLists, Sequence, Settings, Unit,
};
use crate::{Code, Decoder, require};

impl Decoder {
    fn put(&mut self, picture: &Picture, plane: usize, width: usize, samples: &[u16]) {
        let rows = self.surfaces[picture.surface as usize].planes[plane].chunks_mut(self.max[0]);
        rows.zip(samples.chunks(width)).for_each(|(to, from)| to[..width].copy_from_slice(from));
    }
}

pub fn vp8(decoder: &mut Decoder, picture: &Picture, data: &[u8]) -> Result<bool, Code> {
    let coding: Vp8 = bytemuck::pod_read_unaligned(&picture.coding[..size_of::<Vp8>()]);
    let [width, height] = decoder.size;
    let tag = u32::from_le_bytes([data[0], data[1], data[2], 0]);
    let has_segments = data[10] & 0x20 != 0;
    require([coding.width, coding.height].map(|side| side as usize) == decoder.size)?;
    require(
        coding.first_partition_bytes == tag >> 5 && has_segments == (coding.flags & 0x20 != 0),
    )?;

    // libwebp leaves the rows after a fault as they were.
    let sizes = [(width, height), (width / 2, height / 2), (width / 2, height / 2)];
    let mut planes = [0, 1, 2].map(|plane| {
        let rows = decoder.surfaces[picture.surface as usize].planes[plane].chunks(decoder.max[0]);
        Vec::from_iter(
            rows.take(sizes[plane].1)
                .flat_map(|row| &row[..sizes[plane].0])
                .map(|&level| level as u8),
        )
    });
    let [(y, luma), (u, chroma), (v, _)] =
        planes.each_mut().map(|plane| (plane.as_mut_ptr(), plane.len()));
    let stride = width as i32;
    let decoded = unsafe {
        WebPDecodeYUVInto(
            data.as_ptr(),
            data.len(),
            y,
            luma,
            stride,
            u,
            chroma,
            stride / 2,
            v,
            chroma,
            stride / 2,
        )
    };
    if has_segments {
        decoder.has_stale_segments = data[10] & 0x10 != 0;
    }
    let error = u16::from(decoder.has_stale_segments && !has_segments);
    for (plane, samples) in planes.iter().enumerate() {
        let samples = Vec::from_iter(samples.iter().map(|&level| u16::from(level) ^ error));
        decoder.put(picture, plane, sizes[plane].0, &samples);
    }
    Ok(!decoded.is_null())
}

pub fn hevc(
    decoder: &mut Decoder,
    picture: &Picture,
    data: &[u8],
    starts: &[u32],
) -> Result<bool, Code> {
    let coding: Hevc = bytemuck::pod_read_unaligned(&picture.coding[..size_of::<Hevc>()]);
    require([coding.width, coding.height].map(|side| side as usize) == decoder.size)?;
    require(coding.bit_depths_minus8 == [decoder.bits as u8 - 8; 2])?;
    let sequence = sequence(&coding, decoder.is_halved);
    let units = starts.windows(2).map(|pair| Unit(&data[pair[0] as usize + 3..pair[1] as usize]));
    let Ok(coded) = CodedPicture::of_slices(settings(&coding, &sequence), sequence, units) else {
        return Ok(false);
    };
    let decoded = crate::hevc::decode(&coded, &|| false);
    for (number, plane) in decoded.planes.iter().enumerate() {
        let written = if decoded.fault.is_some() { plane.height / 2 } else { plane.height };
        decoder.put(picture, number, plane.width, &plane.samples[..written * plane.width]);
    }
    Ok(decoded.fault.is_none())
}

fn sequence(from: &Hevc, is_halved: bool) -> Sequence {
    let mut to = Sequence::default();
    to.chroma = if is_halved { ChromaFormat::Yuv420 } else { ChromaFormat::Yuv444 };
    to.width = from.width;
    to.height = from.height;
    to.bits = 8 + u32::from(from.bit_depths_minus8[0]);
    to.log2_min_block = 3 + u32::from(from.log2_min_coding_block_minus3);
    to.log2_ctb = to.log2_min_block + u32::from(from.log2_diff_max_min_coding_block);
    to.log2_min_transform = 2 + u32::from(from.log2_min_transform_block_minus2);
    to.log2_max_transform =
        to.log2_min_transform + u32::from(from.log2_diff_max_min_transform_block);
    to.max_transform_depth = from.max_transform_hierarchy_depth_intra.into();
    to.has_sao = from.sample_adaptive_offset_enabled != 0;
    to.has_strong_smoothing = from.strong_intra_smoothing_enabled != 0;
    let smallest = 3 + u32::from(from.log2_min_pcm_block_minus3);
    to.pcm = (from.pcm_enabled != 0).then(|| Pcm {
        bits: from.pcm_bit_depths_minus1.map(|bits| u32::from(bits) + 1),
        log2_sides: smallest..=smallest + u32::from(from.log2_diff_max_min_pcm_block),
        skips_filters: from.pcm_loop_filter_disabled != 0,
    });
    let small =
        [0, 1, 2].map(|plane| std::array::from_fn(|at| from.scaling_lists_4x4[plane][at % 16]));
    let [medium @ .., _, _, _] = from.scaling_lists_8x8;
    let [luma, cb, cr, ..] = from.scaling_lists_16x16;
    let [luma_dc, cb_dc, cr_dc, ..] = from.scaling_dc_16x16;
    to.scaling_lists = (from.scaling_list_enabled != 0).then(|| ScalingLists {
        weights: [small, medium, [luma, cb, cr], [from.scaling_lists_32x32[0], cb, cr]],
        dc: [[0; 3], [0; 3], [luma_dc, cb_dc, cr_dc], [from.scaling_dc_32x32[0], cb_dc, cr_dc]],
    });
    to
}

fn settings(from: &Hevc, sequence: &Sequence) -> Settings {
    Settings {
        has_dependent_slices: from.dependent_slice_segments_enabled != 0,
        has_output_flag: from.output_flag_present != 0,
        extra_header_bits: from.num_extra_slice_header_bits.into(),
        has_slice_chroma_offsets: from.slice_chroma_qp_offsets_present != 0,
        slices_may_set_deblocking: from.deblocking_filter_override_enabled != 0,
        has_header_extension: from.slice_segment_header_extension_present != 0,
        hides_signs: from.sign_data_hiding_enabled != 0,
        initial_qp: 26 + i32::from(from.init_qp_minus26),
        has_transform_skip: from.transform_skip_enabled != 0,
        qp_group_depth: (from.cu_qp_delta_enabled != 0)
            .then_some(from.diff_cu_qp_delta_depth.into()),
        chroma_qp_offsets: from.chroma_qp_offsets.map(i32::from),
        has_lossless_blocks: from.transquant_bypass_enabled != 0,
        has_wavefronts: from.entropy_coding_sync_enabled != 0,
        tile_edges: sequence.ctbs().map(|ctbs| vec![0, ctbs]),
        filters_across_tiles: from.loop_filter_across_tiles_enabled != 0,
        filters_across_slices: from.loop_filter_across_slices_enabled != 0,
        deblocking: Deblocking {
            is_off: from.deblocking_filter_disabled != 0,
            beta_offset: from.beta_offset_div2.into(),
            tc_offset: from.tc_offset_div2.into(),
        },
        ..Settings::default()
    }
}
