//! A HEIC's tiles on video decoders. The hardware says if a tile was damaged.

use bytemuck::Zeroable;

use super::gather;
use crate::backend::Mosaic;
use crate::backend::hevc::{CodedPicture, RangeTools, ScalingLists, Sequence, Settings};
use crate::cuda::driver::Queue;
use crate::cuda::driver::video::{Codec, abi};
use crate::cuda::paint::GpuPlanes;
use crate::pixels::Shape;
use crate::runtime::Result;

/// What the standard's highest level allows.
const MAX_SLICES: usize = 600;
/// The driver keeps pinned memory for the largest picture that a decoder has had.
const MAX_BYTES: usize = 16 << 20;

pub(super) fn decode<'a>(
    queue: &Queue<'_>,
    mosaic: &Mosaic,
    tile: &dyn Fn(usize) -> Option<CodedPicture<'a>>,
) -> Result<Option<GpuPlanes>> {
    let coded_size = |sequence: &Sequence| Shape::still(sequence.width, sequence.height);
    let Some(size) = tile(0).map(|first| coded_size(&first.sequence)) else { return Ok(None) };
    let codec = Codec::Hevc { chroma: mosaic.format.chroma(), bits: mosaic.format.bits };
    let has_even_tiles = (mosaic.tile.width | mosaic.tile.height).is_multiple_of(2);
    if !(has_even_tiles || mosaic.tiles() == 1) || !queue.can_decode(codec, size)? {
        return Ok(None);
    }
    let planes = GpuPlanes::new(queue, mosaic.format)?;
    let Some(mut decoders) = queue.decoders(codec, size, mosaic.tiles())? else { return Ok(None) };

    // Each round fills the surfaces, and then reads them.
    for first in (0..mosaic.tiles()).step_by(decoders.slots()) {
        let round = first..mosaic.tiles().min(first + decoders.slots());
        let mut corners = Vec::new();
        for (slot, number) in round.clone().enumerate() {
            let fits = |it: &CodedPicture<'_>| {
                coded_size(&it.sequence) == size
                    && mosaic.takes(number, it.format())
                    && is_ordinary(it)
            };
            let Some(picture) = tile(number).filter(fits) else { break };
            let (data, starts) = byte_stream(&picture);
            let (decoder, surface) = decoders.slot(slot);
            decoder.submit(surface, &coding(&picture), &data, &starts)?;
            let [left, _, top, _] = picture.sequence.crop;
            corners.push([left, top]);
        }
        let mut is_sound = corners.len() == round.len();
        for (slot, corner) in corners.into_iter().enumerate() {
            let (decoder, surface) = decoders.slot(slot);
            let place = mosaic.place(first + slot);
            decoder
                .read(queue, surface, |surface| gather(queue, surface, corner, &planes, place))?;
            is_sound &= decoder.was_sound(surface)?;
        }
        if !is_sound {
            return Ok(None);
        }
        queue.runtime.stop.check()?;
        queue.wait()?;
    }
    Ok(Some(planes))
}

/// Whether it is as cameras and x265 write them.
fn is_ordinary(CodedPicture { sequence, settings, slices }: &CodedPicture<'_>) -> bool {
    // The hardware would take these for the end of a slice, and the host would not.
    let has_start_code = |unit: &[u8]| {
        let end = unit.iter().rposition(|&byte| byte != 0).unwrap_or(0);
        memchr::memmem::find_iter(&unit[..end], &[0, 0]).any(|at| unit[at + 2] < 3)
    };
    sequence.tools == RangeTools::default()
        && !settings.has_range_extension
        // HEVC has tiles of its own, inside a picture. The hardware gets small ones wrong, and says nothing.
        && !settings.has_tiles
        && slices.len() <= MAX_SLICES
        && slices.iter().map(|slice| slice.unit.0.len()).sum::<usize>() <= MAX_BYTES
        && slices.iter().all(|slice| slice.unit.is_idr() && !has_start_code(slice.unit.0))
}

/// Each slice after a start code, and where each of those begins.
fn byte_stream(picture: &CodedPicture<'_>) -> (Vec<u8>, Vec<u32>) {
    let mut data = Vec::new();
    let mut starts = Vec::new();
    for slice in &picture.slices {
        starts.push(data.len() as u32);
        data.extend([0, 0, 1]);
        data.extend(slice.unit.0);
    }
    (data, starts)
}

fn coding(picture: &CodedPicture<'_>) -> abi::Hevc {
    let mut coding =
        abi::Hevc { is_irap: 1, is_idr: 1, references: [-1; 16], ..abi::Hevc::zeroed() };
    put_sequence(&picture.sequence, &mut coding);
    put_settings(&picture.settings, &mut coding);
    put_scaling_lists(picture.scaling_lists(), &mut coding);
    coding
}

fn put_sequence(from: &Sequence, to: &mut abi::Hevc) {
    to.width = from.width;
    to.height = from.height;
    to.log2_min_coding_block_minus3 = from.log2_min_block as u8 - 3;
    to.log2_diff_max_min_coding_block = (from.log2_ctb - from.log2_min_block) as u8;
    to.log2_min_transform_block_minus2 = from.log2_min_transform as u8 - 2;
    to.log2_diff_max_min_transform_block =
        (from.log2_max_transform - from.log2_min_transform) as u8;
    to.max_transform_hierarchy_depth_intra = from.max_transform_depth as u8;
    to.strong_intra_smoothing_enabled = from.has_strong_smoothing.into();
    to.sample_adaptive_offset_enabled = from.has_sao.into();
    to.bit_depths_minus8 = [from.bits as u8 - 8; 2];
    if let Some(pcm) = &from.pcm {
        to.pcm_enabled = 1;
        to.log2_min_pcm_block_minus3 = *pcm.log2_sides.start() as u8 - 3;
        to.log2_diff_max_min_pcm_block = (pcm.log2_sides.end() - pcm.log2_sides.start()) as u8;
        to.pcm_bit_depths_minus1 = pcm.bits.map(|bits| bits as u8 - 1);
        to.pcm_loop_filter_disabled = pcm.skips_filters.into();
    }
}

fn put_settings(from: &Settings, to: &mut abi::Hevc) {
    to.dependent_slice_segments_enabled = from.has_dependent_slices.into();
    to.slice_segment_header_extension_present = from.has_header_extension.into();
    to.sign_data_hiding_enabled = from.hides_signs.into();
    to.cu_qp_delta_enabled = from.qp_group_depth.is_some().into();
    to.diff_cu_qp_delta_depth = from.qp_group_depth.unwrap_or(0) as u8;
    to.init_qp_minus26 = from.initial_qp as i8 - 26;
    to.chroma_qp_offsets = from.chroma_qp_offsets.map(|offset| offset as i8);
    to.transform_skip_enabled = from.has_transform_skip.into();
    to.transquant_bypass_enabled = from.has_lossless_blocks.into();
    to.entropy_coding_sync_enabled = from.has_wavefronts.into();
    to.num_extra_slice_header_bits = from.extra_header_bits as u8;
    to.loop_filter_across_tiles_enabled = from.filters_across_tiles.into();
    to.loop_filter_across_slices_enabled = from.filters_across_slices.into();
    to.output_flag_present = from.has_output_flag.into();
    to.slice_chroma_qp_offsets_present = from.has_slice_chroma_offsets.into();
    to.deblocking_filter_override_enabled = from.slices_may_set_deblocking.into();
    to.deblocking_filter_disabled = from.deblocking.is_off.into();
    to.beta_offset_div2 = from.deblocking.beta_offset as i8;
    to.tc_offset_div2 = from.deblocking.tc_offset as i8;
    to.uniform_spacing = 1;
}

fn put_scaling_lists(from: Option<&ScalingLists>, to: &mut abi::Hevc) {
    const FLAT: ScalingLists = ScalingLists { weights: [[[16; 64]; 3]; 4], dc: [[16; 3]; 4] };
    to.scaling_list_enabled = from.is_some().into();
    let ScalingLists { weights, dc } = from.unwrap_or(&FLAT);
    // The lists for inter blocks are never used, and repeat the others.
    for list in 0..6 {
        to.scaling_lists_4x4[list].copy_from_slice(&weights[0][list % 3][..16]);
        to.scaling_lists_8x8[list] = weights[1][list % 3];
        to.scaling_lists_16x16[list] = weights[2][list % 3];
        to.scaling_dc_16x16[list] = dc[2][list % 3];
    }
    to.scaling_lists_32x32 = [weights[3][0]; 2];
    to.scaling_dc_32x32 = [dc[3][0]; 2];
}
