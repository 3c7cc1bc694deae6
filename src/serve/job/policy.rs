//! What the operator allows a request, and the fonts that every text has.

use std::path::Path;
use std::{fs, io};

use crate::ops::{Operation, check_font};
use crate::options::File;
use crate::request::Request;
use crate::serve::Settings;

pub(in crate::serve) struct Policy {
    pub(super) allows_video: bool,
    pub(super) allows_fonts: bool,
    fonts: Vec<File>,
}

impl Policy {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let read = |path: &Path| {
            let file = fs::read(path)?;
            check_font(&file).map_err(io::Error::other)?;
            io::Result::Ok(File::from(file))
        };
        let fonts = settings.fonts.iter().map(|path| {
            read(path).map_err(|error| {
                io::Error::new(error.kind(), format!("the font {}: {error}", path.display()))
            })
        });
        Ok(Self {
            allows_video: settings.allow_video,
            allows_fonts: settings.allow_font_uploads,
            fonts: fonts.collect::<io::Result<_>>()?,
        })
    }

    /// Gives each text the operator's fonts, after any of its own.
    pub(super) fn add_fonts(&self, request: &mut Request) {
        for operation in &mut request.operations {
            if let Operation::Text(text) = operation {
                text.fonts.extend(self.fonts.iter().cloned());
            }
        }
    }
}
