//! HEVC pictures, as HEIF holds them.

use super::item::{Coded, Coding, signal};
use super::unsupported;
use crate::backend::Planes;
use crate::backend::hevc::{CodedPicture, Fault};
use crate::backend::params::PlaneFormat;
use crate::cpu::hevc::{self, Plane};
use crate::pixels::{Rect, Shape};
use crate::runtime::{Error, Result, Stop};

fn error(fault: Fault) -> Error {
    match fault {
        Fault::Damaged(cause) => Error::input(format!("its HEVC data is damaged: {cause}")),
        Fault::Unsupported(tool) => unsupported(tool),
    }
}

fn parse<'a>(coded: &'a Coded<'_>) -> Result<CodedPicture<'a>> {
    // Without the feature nothing below is reached, so none of it is in the program.
    if !cfg!(feature = "heic") {
        return Err(Error::input("HEIC pictures need a build with the `heic` feature"));
    }
    CodedPicture::parse(coded.settings.payload, &coded.data).map_err(error)
}

pub(super) fn coding(coded: &Coded<'_>) -> Result<Coding> {
    let sequence = parse(coded)?.sequence;
    Ok(Coding {
        size: Shape::still(sequence.width, sequence.height),
        pictures: 1,
        chroma: sequence.chroma,
        bits: sequence.bits,
        signal: signal(sequence.colour_codes, sequence.is_full_range),
    })
}

pub(super) struct Picture {
    /// Once it is cropped.
    pub format: PlaneFormat,
    /// The corner of what is left then.
    corner: Rect,
    planes: Vec<Plane>,
    /// What was wrong with it. It is grey from there on.
    pub damage: Option<Error>,
}

pub(super) fn decode(coded: &Coded<'_>, stop: &Stop) -> Result<Picture> {
    let picture = parse(coded)?;
    let decoded = hevc::decode(&picture, &|| stop.check().is_err());
    stop.check()?;
    let [left, _, top, _] = picture.sequence.crop;
    Ok(Picture {
        format: picture.format(),
        corner: Rect::at(left, top, 0, 0),
        planes: decoded.planes,
        damage: decoded.fault.map(error),
    })
}

impl Picture {
    pub fn paste(&self, planes: &mut Planes, place: Rect) {
        for (number, plane) in self.planes.iter().enumerate() {
            let Rect { left, top, .. } = self.format.part_of(number, self.corner);
            let rows = plane.samples.chunks(plane.width).skip(top as usize);
            for (to, from) in planes.rows_in(number, place).zip(rows) {
                let from = &from[left as usize..];
                match self.format.bits {
                    8 => to.iter_mut().zip(from).for_each(|(to, &level)| *to = level as u8),
                    _ => {
                        let samples = to.as_chunks_mut().0.iter_mut().zip(from);
                        samples.for_each(|(to, level)| *to = level.to_le_bytes());
                    }
                }
            }
        }
    }
}
