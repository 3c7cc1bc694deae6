//! Decodes small baseline JPEGs in shared launches, since one alone leaves most of a GPU idle.

use super::pixels::{Output, Picture};
use super::scan::{self, Pieces};
use super::{Grid, huffman, launch, refusals};
use crate::backend::params::{Address, JpegPicture, JpegScan, SHARED_PICTURES};
use crate::backend::{FromJpeg, Jpeg};
use crate::cpu::libjpeg::{Colours, Decoder};
use crate::cuda::arena::{Arena, Room};
use crate::cuda::driver::{Buffer, Inbox, Queue};
use crate::cuda::{Cuda, GpuFrames};
use crate::pixels::{Depth, Rect, Shape};
use crate::runtime::Result;

/// Every arena has this size, so that the pools can reuse them. It holds about 25 photos of 500x375,
/// or one of four megapixels. Larger pictures fill a GPU well enough alone.
const ARENA: Room = Room { staged: 4 << 20, scratch: 60 << 20 };
/// The part of it that is set aside for the tables of pictures, the caller's among them.
const TABLES: Room = Room { staged: 64 << 10, scratch: 0 };

/// A JPEG whose header shows it to be for the kernels.
pub(in crate::cuda) struct Baseline<'a> {
    grid: Grid,
    scan: &'a [u8],
    picture: Picture,
}

impl<'a> Baseline<'a> {
    pub fn open(queue: &Queue<'_>, jpeg: &Jpeg<'a>) -> Result<Option<Self>> {
        let mut decoder = Decoder::reopen(jpeg.file, jpeg.shrink, &queue.runtime)?;
        let header = decoder.header();
        if header.colours == Colours::Cmyk || !header.is_baseline() {
            return Ok(None);
        }
        if decoder.start().is_err() {
            return Ok(None);
        }
        let scan = &jpeg.file[header.bytes..];
        let grid = Grid::of(&decoder).filter(|grid| scan::is_for_kernels(queue, grid, scan));
        let Some(grid) = grid else { return Ok(None) };
        Ok(Some(Self { picture: Picture::new(&grid, jpeg)?, grid, scan }))
    }

    /// The part of the upright picture that is decoded.
    pub fn window(&self) -> Rect {
        self.picture.window
    }

    pub fn room(&self) -> Room {
        let decoding = scan::room(&self.grid, self.scan.len(), self.picture.blocks());
        scan::staged_room(self.scan) + decoding + self.picture.room()
    }
}

/// The pictures of one set of launches.
pub(in crate::cuda) struct Several {
    pub arena: Arena,
    tables: huffman::Tables,
    scans: Vec<JpegScan>,
    pictures: Vec<JpegPicture>,
    refused: Inbox<u32>,
}

impl Several {
    pub fn new(queue: &Queue<'_>) -> Result<Self> {
        Ok(Self {
            refused: refusals(queue, SHARED_PICTURES as usize)?,
            arena: Arena::new(queue, ARENA)?,
            tables: huffman::Tables::default(),
            scans: Vec::new(),
            pictures: Vec::new(),
        })
    }

    /// Whether a new one would have that room.
    pub fn could_hold(room: Room) -> bool {
        ARENA.holds(room + TABLES)
    }

    pub fn can_hold(&self, room: Room) -> bool {
        self.pictures.len() < SHARED_PICTURES as usize && self.arena.left().holds(room + TABLES)
    }

    /// Adds a picture that it [can hold](Self::can_hold), whose window goes to `frame`. `None` if its
    /// scan is not for the kernels after all.
    pub fn add(
        &mut self,
        jpeg: Baseline<'_>,
        frame: Address<u32>,
        pitch: u32,
    ) -> Result<Option<FromJpeg<()>>> {
        let Baseline { grid, scan, picture, .. } = jpeg;
        let Some(staged) = scan::stage(&mut self.arena, &grid, scan)? else { return Ok(None) };
        let scan::Unstuffed { data: address, bounds } = &staged.value;
        let data = scan::Data { address: *address, bounds, pieces: Pieces::Long };
        let refused = self.refused.address().add(self.pictures.len());
        let scan =
            data.describe(&mut self.arena, &mut self.tables, &grid, picture.blocks(), refused)?;
        let Some(scan) = scan else { return Ok(None) };
        let output = Output { frame, pitch, refused };
        self.pictures.push(picture.describe(&mut self.arena, scan.first_block(), output)?);
        self.scans.push(scan);
        Ok(Some(staged.map(drop)))
    }

    /// For one that is not empty. Gives the arena's buffer, and a word for each picture that is set if
    /// a kernel refuses it.
    ///
    /// # Safety
    /// Each frame must have room for its window, until the queue has drained.
    pub unsafe fn launch(self, queue: &Queue<'_>) -> Result<(Buffer<u8>, Inbox<u32>)> {
        // SAFETY: all were described in this arena, and the caller vouches for the frames.
        let buffer = unsafe { launch(queue, self.arena, &self.scans, &self.pictures)? };
        Ok((buffer, self.refused))
    }
}

/// A whole picture that has been decoded ahead of its job.
type DecodedJpeg = FromJpeg<GpuFrames>;

/// Decodes whole pictures, each to a frame of its own.
pub(crate) struct SeveralFrames<'c, 'a> {
    queue: &'c Queue<'a>,
    /// `None` until it has a picture.
    several: Option<Several>,
    frames: Vec<DecodedJpeg>,
}

impl<'c, 'a> SeveralFrames<'c, 'a> {
    pub fn new(cuda: &'c Cuda<'a>) -> Self {
        Self { queue: &cuda.queue, several: None, frames: Vec::new() }
    }

    /// Says whether it has taken the picture.
    pub fn add(&mut self, jpeg: &Jpeg<'_>) -> Result<bool> {
        let jpeg = Baseline::open(self.queue, jpeg)?.filter(|it| Several::could_hold(it.room()));
        let Some(jpeg) = jpeg else { return Ok(false) };
        let several = match &mut self.several {
            Some(several) if !several.can_hold(jpeg.room()) => return Ok(false),
            Some(several) => several,
            none => none.insert(Several::new(self.queue)?),
        };
        let size = Shape::still(jpeg.window().width(), jpeg.window().height());
        let frame = GpuFrames::new(self.queue, size, Depth::Eight)?;
        let added = several.add(jpeg, frame.address(), size.width)?;
        Ok(added.map(|added| self.frames.push(added.map(|()| frame))).is_some())
    }

    /// For each picture that it has taken, the frame, unless a kernel has refused it.
    pub fn finish(self) -> Result<Vec<Option<DecodedJpeg>>> {
        let Some(several) = self.several.filter(|_| !self.frames.is_empty()) else {
            return Ok(Vec::new());
        };
        // SAFETY: each frame has its window's size, and retires until the queue has drained.
        let (_, refused) = unsafe { several.launch(self.queue)? };
        let refused = self.queue.collect(refused)?;
        let sound = |(frame, &refused): (DecodedJpeg, &u32)| (refused == 0).then_some(frame);
        Ok(self.frames.into_iter().zip(refused.iter()).map(sound).collect())
    }
}
