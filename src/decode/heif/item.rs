//! One picture of a HEIF file, which may be a grid of coded tiles.

use std::borrow::Cow;

use heic_rs::boxes::BoxHeader;
use heic_rs::context::Context;
use heic_rs::hevc::Frame;
use heic_rs::meta::iref::RefKind;
use heic_rs::props::ItemProps;
use heic_rs::{Grid, MatrixCoefficients, Mirror, Nclx, Range, Rotation, Transform};
use rayon::prelude::*;

use super::{av1, broken, hevc, unsupported};
use crate::pixels::{Depth, Orientation, Rect, Shape};
use crate::runtime::{Error, Need, Result, Runtime};

/// Tiles and coded blocks overhang a picture, but by no more than its size and this again.
const OVERHANG_PIXELS: usize = 4 << 20;
/// A codec's pictures are whole blocks, of up to this side.
const BLOCK_SIDE: u32 = 128;
/// What a codec holds, to each pixel of a tile and to each byte of its data.
const CODEC_PIXEL_BYTES: u64 = 14;
const CODEC_DATA_BYTES: u64 = 24;

/// What a codec is given.
pub(super) struct Coded<'a> {
    pub settings: &'a BoxHeader<'a>,
    pub data: Cow<'a, [u8]>,
}

/// What a codec's headers say.
pub(super) struct Coding {
    /// With any padding that the codec has added.
    pub size: Shape,
    /// How many pictures of that size the codec may hold.
    pub pictures: u64,
    pub depth: Depth,
    pub is_grey: bool,
    pub signal: Nclx,
}

/// Code points of ITU-T H.273.
pub(super) fn signal([primaries, transfer, matrix_code]: [u16; 3], is_full_range: bool) -> Nclx {
    let range = if is_full_range { Range::Full } else { Range::Limited };
    let matrix = MatrixCoefficients::from_code(matrix_code);
    Nclx { primaries, transfer, matrix, matrix_code, range }
}

/// What the boxes do to the stored picture: a crop, and then a turn.
pub(super) struct Placement {
    pub kept: Rect,
    pub orientation: Orientation,
}

pub(super) struct Item<'a> {
    context: &'a Context<'a>,
    id: u32,
    /// As it is stored.
    pub size: Shape,
    properties: ItemProps<'a>,
    /// Those of its first tile, which stand in for any that a grid lacks.
    tile_properties: ItemProps<'a>,
    grid: Option<Grid>,
    /// If it is no grid, only itself.
    tiles: Vec<u32>,
    is_av1: bool,
}

impl<'a> Item<'a> {
    pub fn open(context: &'a Context<'a>, id: u32) -> Result<Self> {
        let kind = |id: u32| context.meta.item(id).map(|item| item.item_type);
        if kind(id) == Some(*b"iovl") {
            return Err(unsupported("overlays"));
        }
        let (grid, tiles) = context.grid(id).map_err(broken)?.unzip();
        let tiles = tiles.unwrap_or(vec![id]);
        let is_av1 = match &kind(tiles[0]).ok_or_else(|| broken(heic_rs::Error::MissingItem(id)))? {
            b"av01" => true,
            b"hvc1" => false,
            b"iden" => return Err(unsupported("a derived copy as their picture")),
            other => {
                return Err(unsupported(format!("pictures of type \"{}\"", other.escape_ascii())));
            }
        };
        let properties = context.props(id).map_err(broken)?;
        let size = match (grid, properties.ispe) {
            (Some(grid), _) => Shape::still(grid.output_width, grid.output_height),
            (None, Some(size)) => Shape::still(size.width, size.height),
            (None, None) => return Err(broken(heic_rs::Error::MissingBox("ispe"))),
        };
        let tile_properties = context.props(tiles[0]).map_err(broken)?;
        Ok(Self { context, id, size, properties, tile_properties, grid, tiles, is_av1 })
    }

    pub fn format(&self) -> &'static str {
        if self.is_av1 { "avif" } else { "heic" }
    }

    pub fn profile(&self) -> Option<&'a [u8]> {
        self.properties.icc.or(self.tile_properties.icc)
    }

    /// A grid may have one picture for its alpha, or one for each tile.
    pub fn alpha(&self) -> Result<Option<Self>> {
        let alpha_of = |id: u32| self.context.alpha_item(id).map_err(broken);
        if let Some(id) = alpha_of(self.id)? {
            return Self::open(self.context, id).map(Some);
        }
        let mut tiles = Vec::new();
        for &tile in &self.tiles {
            tiles.extend(alpha_of(tile)?);
        }
        let Some(&first) = tiles.first() else { return Ok(None) };
        let first = Self::open(self.context, first)?;
        if tiles.len() < self.tiles.len() || first.grid.is_some() {
            return Err(unsupported("alpha on only some of their tiles"));
        }
        Ok(Some(Self { size: self.size, grid: self.grid, tiles, ..first }))
    }

    pub fn is_premultiplied(&self) -> bool {
        let is_own = |id: u32| id == self.id || id == self.tiles[0];
        let mut links = self.context.meta.refs.iter();
        links.any(|link| is_own(link.from) && link.kind == RefKind::Other(*b"prem"))
    }

    fn settings(&self, tile: u32) -> Option<&'a BoxHeader<'a>> {
        self.context.meta.props.find(tile, if self.is_av1 { b"av1C" } else { b"hvcC" })
    }

    fn coding_of(&self, coded: &Coded<'_>) -> Result<Coding> {
        if self.is_av1 { av1::coding(coded) } else { hevc::coding(coded) }
    }

    fn coded(&self, tile: u32) -> Result<Coded<'a>> {
        let settings = self.settings(tile);
        let settings =
            settings.ok_or_else(|| broken(heic_rs::Error::MissingBox("av1C or hvcC")))?;
        Ok(Coded { settings, data: self.context.item_data(tile).map_err(broken)? })
    }

    /// What the boxes say of colour prevails over what the codec's headers do.
    pub fn coding(&self) -> Result<Coding> {
        let coding = self.coding_of(&self.coded(self.tiles[0])?)?;
        let signal = self.properties.nclx.or(self.tile_properties.nclx).unwrap_or(coding.signal);
        Ok(Coding { signal, ..coding })
    }

    pub fn placement(&self) -> Result<Placement> {
        let mut placement =
            Placement { kept: self.size.rect(), orientation: Orientation::default() };
        for transform in &self.properties.transforms {
            let as_in_exif = match *transform {
                Transform::Crop(aperture) => {
                    placement.crop(aperture)?;
                    1
                }
                Transform::Rotate(Rotation::None) => 1,
                Transform::Rotate(Rotation::Ccw90) => 8,
                Transform::Rotate(Rotation::Ccw180) => 3,
                Transform::Rotate(Rotation::Ccw270) => 6,
                // The crate's names follow the standard's first edition. It has since been
                // corrected, and libheif and libavif mirror the other way.
                Transform::Mirror(Mirror::LeftRight) => 4,
                Transform::Mirror(Mirror::TopBottom) => 2,
            };
            placement.orientation = placement.orientation.then(Orientation::numbered(as_in_exif));
        }
        Ok(placement)
    }

    /// Holds what is coded inside it to the limits, and gives what its planes take to decode.
    pub fn check(&self, runtime: &Runtime<'_>) -> Result<Need> {
        let data =
            self.tiles.iter().map(|&tile| data_bytes(self.context, tile)).fold(0, usize::max);
        let data = CODEC_DATA_BYTES * (data + self.settings_bytes()) as u64;
        let Coding { size, pictures, is_grey, .. } =
            runtime.memory.scoped(|| runtime.memory.reserve(data).and_then(|()| self.coding()))?;
        let tiles = size.times(self.tiles.len());
        if tiles.at(1) > (2 * self.size.pixels() + OVERHANG_PIXELS) as u64 {
            return Err(wrong_size());
        }
        // Padding to whole blocks does not count.
        let unpadded = |side: u32| side.saturating_sub(BLOCK_SIDE).max(1);
        let tile = Shape::still(unpadded(size.width), unpadded(size.height));
        let checked = runtime.limits.check_input(tile);
        checked.map_err(|error| error.about("what is coded inside the boxes"))?;

        let padded = size.sized(size.width + BLOCK_SIDE, size.height + BLOCK_SIDE);
        let codec = Need::host(padded.at(CODEC_PIXEL_BYTES) * pictures + data);
        let plane_bytes = if is_grey { 2 } else { 6 };
        let joined = if self.grid.is_some() { self.size.at(plane_bytes) } else { 0 };
        let at_once = runtime.workers.count().min(self.tiles.len());
        Ok(codec * at_once as u64 + Need::host(tiles.at(plane_bytes) + joined))
    }

    fn settings_bytes(&self) -> usize {
        let settings = self.tiles.iter().filter_map(|&tile| self.settings(tile));
        settings.map(|settings| settings.payload.len()).fold(0, usize::max)
    }

    /// Decodes its tiles side by side. None may take more than the first, which has been checked.
    pub fn planes(&self, detached: &Runtime<'_>) -> Result<Frame> {
        let first = self.coding()?;
        let decode = |&tile: &u32| {
            detached.stop.check()?;
            let coded = self.coded(tile)?;
            let own = self.coding_of(&coded)?;
            let is_larger =
                own.size.width > first.size.width || own.size.height > first.size.height;
            if is_larger || own.pictures > first.pictures || first.is_grey && !own.is_grey {
                return Err(wrong_size());
            }
            if self.is_av1 { av1::decode(&coded, own.size) } else { hevc::decode(&coded) }
        };
        let mut tiles: Vec<Frame> = self.tiles.par_iter().map(decode).collect::<Result<_>>()?;
        let frame = match &self.grid {
            Some(grid) => heic_rs::grid::compose(grid, &tiles, u64::MAX).map_err(broken)?,
            None => tiles.remove(0),
        };
        let Shape { width, height, .. } = self.size;
        if frame.width < width || frame.height < height {
            return Err(wrong_size());
        }
        let frame = Frame { width, height, ..frame };
        frame.validate().map(|()| frame).map_err(broken)
    }
}

/// The most that an item's data can be.
pub(super) fn data_bytes(context: &Context<'_>, item: u32) -> usize {
    let length = context.meta.location(item).and_then(|place| place.total_length());
    (length.unwrap_or(u64::MAX) as usize).min(context.file.len())
}

fn wrong_size() -> Error {
    Error::input("the coded picture is not of the size that its boxes give")
}

impl Placement {
    /// The aperture is of the picture as it has been turned so far.
    fn crop(&mut self, aperture: heic_rs::props::simple::Clap) -> Result<()> {
        let Self { kept, orientation } = *self;
        let turned = orientation.upright(Shape::still(kept.width(), kept.height()));
        let (x, y, width, height) =
            heic_rs::transform::crop_rect(turned.width, turned.height, aperture).map_err(broken)?;
        let [x, y, width, height] =
            if orientation.transposes { [y, x, height, width] } else { [x, y, width, height] };
        let left = if orientation.flips_x { kept.right - x - width } else { kept.left + x };
        let top = if orientation.flips_y { kept.bottom - y - height } else { kept.top + y };
        self.kept = Rect::at(left, top, width, height);
        Ok(())
    }
}
