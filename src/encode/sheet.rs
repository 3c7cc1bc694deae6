//! Sprite sheets and their atlases.

use std::io::Write;

use serde_json::json;

use super::still;
use crate::backend::Backend;
use crate::job::Producer;
use crate::model::{Encoding, Error, Picture, Result, Shape, Sheet};

impl Sheet {
    pub(crate) fn write<B: Backend>(
        self,
        producer: &mut Producer<'_, B>,
        encoding: &Encoding,
        out: &mut dyn Write,
    ) -> Result<Atlas> {
        let (frame, count, watch) =
            (producer.shape, producer.shape.count as u32, producer.backend.watch());
        let square = (f64::from(count) * f64::from(frame.height) / f64::from(frame.width))
            .sqrt()
            .ceil() as u32;
        let columns = self.columns.unwrap_or(square).min(count);
        if columns == 0 {
            return Err(Error::options("a sheet needs at least one column"));
        }
        let side = |cells: u32, cell: u32| {
            cells.saturating_mul(cell).saturating_add((cells - 1).saturating_mul(self.padding))
        };
        let size =
            Shape::still(side(columns, frame.width), side(count.div_ceil(columns), frame.height));
        let refuse = |error: Error| {
            error.about(format!(
                "a sheet of {count} frames would need {:.1} GB",
                size.pixels() as f64 * 4e-9
            ))
        };
        producer.limits.check_output("it", size).map_err(refuse)?;
        encoding.format.check_size(size)?;

        let atlas = Atlas {
            size,
            frame,
            columns,
            padding: self.padding,
            milliseconds: producer.timeline.ticks(1000.0),
        };
        let mut sheet = Picture::blank(size);
        producer.download(|rows, first| {
            for frame in 0..rows.shape().count {
                let (left, top) = atlas.corner(first + frame);
                sheet.paste(&*rows, frame, left, top);
            }
            Ok(())
        })?;
        let (encoding, color) = (*encoding, producer.color.clone());
        let file = watch.stage("encode", || {
            watch.abandonable(size.pixels(), move || still::encode(sheet, &encoding, &color))
        })?;
        out.write_all(&file)?;
        out.flush()?;
        Ok(atlas)
    }
}

/// Where each frame lies in a sprite sheet, and how long it is shown.
#[derive(Clone, Debug)]
pub struct Atlas {
    size: Shape,
    frame: Shape,
    columns: u32,
    padding: u32,
    milliseconds: Vec<u64>,
}

impl Atlas {
    fn corner(&self, frame: usize) -> (usize, usize) {
        let (columns, padding) = (self.columns as usize, self.padding as usize);
        (
            frame % columns * (self.frame.width as usize + padding),
            frame / columns * (self.frame.height as usize + padding),
        )
    }

    /// The atlas in Aseprite's JSON array layout. `image` is the sheet's file name.
    pub fn to_json(&self, image: &str) -> String {
        let (w, h) = self.frame.size();
        let frame = |(number, duration): (usize, &u64)| {
            let (x, y) = self.corner(number);
            json!({
                "filename": number.to_string(),
                "frame": { "x": x, "y": y, "w": w, "h": h },
                "rotated": false,
                "trimmed": false,
                "spriteSourceSize": { "x": 0, "y": 0, "w": w, "h": h },
                "sourceSize": { "w": w, "h": h },
                "duration": duration,
            })
        };
        let atlas = json!({
            "frames": self.milliseconds.iter().enumerate().map(frame).collect::<Vec<_>>(),
            "meta": {
                "app": "frameseam",
                "version": env!("CARGO_PKG_VERSION"),
                "image": image,
                "format": "RGBA8888",
                "size": { "w": self.size.width, "h": self.size.height },
                "scale": "1",
                "frameTags": [{ "name": "all", "from": 0, "to": self.frame.count - 1, "direction": "forward" }],
                "layers": [],
                "slices": [],
            },
        });
        format!("{atlas:#}\n")
    }
}
