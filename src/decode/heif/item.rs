//! One picture of a HEIF file, which may be a grid of coded tiles.

use std::borrow::Cow;

use heic_rs::boxes::BoxHeader;
use heic_rs::context::Context;
use heic_rs::meta::iloc::Construction;
use heic_rs::meta::iref::RefKind;
use heic_rs::props::ItemProps;
use heic_rs::{Grid, MatrixCoefficients, Nclx, Range};

use super::painting::{Alpha, painting};
use super::placement::Placement;
use super::{av1, broken, hevc, unsupported};
use crate::backend::Mosaic;
use crate::backend::hevc::ChromaFormat;
use crate::backend::params::{Painting, PlaneFormat};
use crate::pixels::Shape;
use crate::runtime::{Error, Need, Result, Runtime};

/// Tiles and coded blocks overhang a picture, but by no more than its size and this again.
const OVERHANG_PIXELS: usize = 4 << 20;
/// A codec's pictures are whole blocks, of up to this side.
const BLOCK_SIDE: u32 = 128;
/// What a codec holds, to each pixel of a tile.
const CODEC_PIXEL_BYTES: u64 = 14;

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
    pub chroma: ChromaFormat,
    pub bits: u32,
    pub signal: Nclx,
}

impl Coding {
    /// What a codec holds, to each byte of its data.
    pub const DATA_BYTES: u64 = 24;

    /// The most that a codec makes room for.
    pub fn padded(&self) -> Shape {
        Shape::still(self.size.width + BLOCK_SIDE, self.size.height + BLOCK_SIDE)
    }
}

/// Code points of ITU-T H.273.
pub(super) fn signal([primaries, transfer, matrix_code]: [u16; 3], is_full_range: bool) -> Nclx {
    let range = if is_full_range { Range::Full } else { Range::Limited };
    let matrix = MatrixCoefficients::from_code(matrix_code);
    Nclx { primaries, transfer, matrix, matrix_code, range }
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
    pub is_av1: bool,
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

    fn is_premultiplied(&self) -> bool {
        let is_own = |id: u32| id == self.id || id == self.tiles[0];
        let mut links = self.context.meta.refs.iter();
        links.any(|link| is_own(link.from) && link.kind == RefKind::Other(*b"prem"))
    }

    fn settings(&self, tile: u32) -> Option<&'a BoxHeader<'a>> {
        self.context.meta.props.find(tile, if self.is_av1 { b"av1C" } else { b"hvcC" })
    }

    pub fn coding_of(&self, coded: &Coded<'_>) -> Result<Coding> {
        if self.is_av1 { av1::coding(coded) } else { hevc::coding(coded) }
    }

    /// By the tile's number in the picture.
    pub fn coded(&self, tile: usize) -> Result<Coded<'a>> {
        let tile = self.tiles[tile];
        let settings = self.settings(tile);
        let settings =
            settings.ok_or_else(|| broken(heic_rs::Error::MissingBox("av1C or hvcC")))?;
        let data = self.context.item_data(tile).or_else(|cause| {
            match data_to_the_end(self.context, tile) {
                Some([]) => Err(Error::input("the file is cut off")),
                Some(rest) => Ok(rest.into()),
                None => Err(broken(cause)),
            }
        })?;
        Ok(Coded { settings, data })
    }

    /// What the boxes say of colour prevails over what the codec's headers do.
    pub fn coding(&self) -> Result<Coding> {
        let coding = self.coding_of(&self.coded(0)?)?;
        let signal = self.properties.nclx.or(self.tile_properties.nclx).unwrap_or(coding.signal);
        Ok(Coding { signal, ..coding })
    }

    pub fn placement(&self) -> Result<Placement> {
        Placement::new(self.size, &self.properties.transforms)
    }

    pub fn painting(&self, alpha: Option<&Self>) -> Result<Painting> {
        let describe = |alpha: &Self| {
            let Coding { bits, signal, .. } = alpha.coding()?;
            // Early AVIFs have alpha in video's range. libheif never respects that of a HEIC.
            let range = if alpha.is_av1 { signal.range } else { Range::Full };
            Ok::<_, Error>(Alpha { bits, range, is_premultiplied: self.is_premultiplied() })
        };
        painting(&self.coding()?, alpha.map(describe).transpose()?, self.placement()?)
    }

    /// How its tiles make its planes.
    pub fn mosaic(&self) -> Result<Mosaic> {
        let Coding { size, chroma, bits, .. } = self.coding()?;
        let format = PlaneFormat::new(self.size, chroma, bits);
        let Some(Grid { columns, rows, .. }) = self.grid else { return Ok(Mosaic::of_one(format)) };
        let tile = self.tile_properties.ispe.map_or(size, |it| Shape::still(it.width, it.height));
        let mosaic = Mosaic { format, tile, columns, rows };
        let last = mosaic.place(mosaic.tiles() - 1);
        if (last.right, last.bottom) == self.size.size() { Ok(mosaic) } else { Err(wrong_size()) }
    }

    /// Holds what is coded inside it to the limits, and gives what its planes take to decode.
    pub fn check(&self, runtime: &Runtime<'_>) -> Result<Need> {
        let data =
            self.tiles.iter().map(|&tile| data_bytes(self.context, tile)).fold(0, usize::max);
        let data = Coding::DATA_BYTES * (data + self.settings_bytes()) as u64;
        let coding =
            runtime.memory.scoped(|| runtime.memory.reserve(data).and_then(|()| self.coding()))?;
        check_coded_size(coding.size.times(self.tiles.len()), self.size, runtime)?;
        let codec = Need::host(coding.padded().at(CODEC_PIXEL_BYTES) * coding.pictures + data);
        let at_once = runtime.workers.count().min(self.tiles.len());
        let planes = PlaneFormat::new(self.size, coding.chroma, coding.bits).bytes();
        Ok(codec * at_once as u64 + Need::host(planes as u64))
    }

    fn settings_bytes(&self) -> usize {
        let settings = self.tiles.iter().filter_map(|&tile| self.settings(tile));
        settings.map(|settings| settings.payload.len()).fold(0, usize::max)
    }
}

/// Holds the pictures inside a codec's data to the limits, and to the `size` that the boxes give.
pub(super) fn check_coded_size(coded: Shape, size: Shape, runtime: &Runtime<'_>) -> Result<()> {
    if coded.at(1) > (2 * size.pixels() + OVERHANG_PIXELS) as u64 {
        return Err(wrong_size());
    }
    // Padding to whole blocks does not count.
    let unpadded = |side: u32| side.saturating_sub(BLOCK_SIDE).max(1);
    let checked =
        runtime.limits.check_input(Shape::still(unpadded(coded.width), unpadded(coded.height)));
    checked.map_err(|error| error.about("what is coded inside the boxes"))
}

/// As much of an item's data as a file that is cut off still has.
fn data_to_the_end<'a>(context: &Context<'a>, item: u32) -> Option<&'a [u8]> {
    let place = context.meta.location(item).filter(|it| it.construction == Construction::File)?;
    let [extent] = place.extents[..] else { return None };
    let rest =
        context.file.get(usize::try_from(place.base_offset.checked_add(extent.offset)?).ok()?..);
    Some(rest.unwrap_or_default())
}

/// The most that an item's data can be.
pub(super) fn data_bytes(context: &Context<'_>, item: u32) -> usize {
    let length = context.meta.location(item).and_then(|place| place.total_length());
    (length.unwrap_or(u64::MAX) as usize).min(context.file.len())
}

pub(super) fn wrong_size() -> Error {
    Error::input("the coded picture is not of the size that its boxes give")
}
