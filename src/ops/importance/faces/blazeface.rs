//! BlazeFace, full range: Google's face detector. `assets/README.md` has its origin and licence.
//!
//! It is all convolutions, so it takes a picture of any size in whole units.

use std::sync::{Arc, LazyLock};

use crate::backend::params::{ACTIVATION_NONE, ACTIVATION_RELU, Features, Patches, Product};
use crate::backend::{Factors, Frames, Networks, Tensor};
use crate::pixels::Face;
use crate::runtime::Result;

/// The picture is halved five times.
pub(super) const SIDE_UNIT: u32 = 32;
/// The model gives a box for each square of this side.
const ANCHOR_SIDE: u32 = 4;
/// A box's centre and size, and then six landmarks.
const BOX_VALUES: usize = 16;
/// The first convolution's input. Levels run from -1 to 1.
const PATCHES: Patches = Patches {
    side: 3,
    stride: 2,
    margin: 1,
    blank_rows: 0,
    scale: [2.0 / 255.0; 3],
    shift: [-1.0; 3],
};

/// In the order of their use.
static WEIGHTS: LazyLock<Arc<Vec<f32>>> = LazyLock::new(|| {
    let halves = include_bytes!("../../../../assets/blazeface.bin").as_chunks().0.iter();
    Arc::new(halves.map(|&bytes| half::f16::from_le_bytes(bytes).to_f32()).collect())
});

pub(super) struct Found {
    pub face: Face,
    /// From 0 to 1.
    pub confidence: f32,
}

/// Every box with more than the `min` confidence. A face has several.
pub(super) fn detect<B: Networks>(
    backend: &B,
    picture: &B::Frames,
    min: f32,
) -> Result<Vec<Found>> {
    let mut model = Model { backend, weights: backend.load_weights(&WEIGHTS)? };
    let features = model.features(picture)?;
    let logits = model.head(&features, 1)?;
    let boxes = model.head(&features, BOX_VALUES as u32)?;
    let min_logit = (min / (1.0 - min)).ln();
    let logits = backend.download_tensor(&logits)?;
    if logits.iter().all(|&logit| logit <= min_logit) {
        return Ok(Vec::new());
    }
    let boxes = backend.download_tensor(&boxes)?;

    let sides = [picture.shape().width, picture.shape().height].map(|side| side as f32);
    let across = features.size.width as usize / 2;
    let find = |(at, (&logit, values)): (usize, (&f32, &[f32]))| {
        // Anchors come in squares of four.
        let anchor = [at / 4 % across * 2 + at % 2, at / 4 / across * 2 + at / 2 % 2];
        let centre = |axis: usize| (anchor[axis] as f32 + 0.5) * ANCHOR_SIDE as f32 + values[axis];
        let size = [0, 1].map(|axis| values[2 + axis].max(1.0) / sides[axis]);
        let face = Face { centre: [0, 1].map(|axis| centre(axis) / sides[axis]), size };
        (logit > min_logit).then(|| Found { face, confidence: 1.0 / (1.0 + (-logit).exp()) })
    };
    Ok(logits.iter().zip(boxes.chunks(BOX_VALUES)).enumerate().filter_map(find).collect())
}

/// What one layer hands to the next.
struct Layer<M> {
    values: Tensor<M>,
    size: Features,
}

struct Model<'b, B: Networks> {
    backend: &'b B,
    /// Those that are yet to be used.
    weights: Tensor<B::Floats>,
}

impl<B: Networks> Model<'_, B> {
    /// A pyramid, down to a 32nd of the picture's size and back up to a quarter.
    fn features(&mut self, picture: &B::Frames) -> Result<Layer<B::Floats>> {
        let squares = PATCHES.squares(picture.shape());
        let patches = Layer {
            values: self.backend.cut_patches(picture, PATCHES)?,
            size: Features {
                width: squares.width,
                height: squares.height,
                channels: PATCHES.depth(),
            },
        };
        let mut layer = self.pointwise(&patches, 32, ACTIVATION_RELU, None)?;
        layer = self.residual_blocks(layer, 2, 8)?;

        let mut sideways = Vec::new();
        for (channels, blocks, kept) in [(64, 2, 48), (128, 2, 64), (192, 2, 96), (384, 3, 96)] {
            layer = self.block(&layer, 2, channels / 4, channels)?;
            layer = self.residual_blocks(layer, blocks, channels / 4)?;
            sideways.push(self.pointwise(&layer, kept, ACTIVATION_RELU, None)?);
        }
        layer = sideways.remove(3);
        for (level, blocks) in [(2, 2), (1, 2), (0, 1)] {
            let Layer { values, size } = &sideways[level];
            let values = self.backend.enlarge(&layer.values, values, layer.size)?;
            layer =
                self.residual_blocks(Layer { values, size: *size }, blocks, size.channels / 2)?;
            if level > 0 {
                let channels = sideways[level - 1].size.channels;
                layer = self.pointwise(&layer, channels, ACTIVATION_RELU, None)?;
            }
        }
        Ok(layer)
    }

    /// It gives `values` numbers for each anchor.
    fn head(&mut self, features: &Layer<B::Floats>, values: u32) -> Result<Tensor<B::Floats>> {
        let layer = self.pointwise(features, 4 * values, ACTIVATION_NONE, None)?;
        Ok(self.depthwise(&layer, 2)?.values)
    }

    fn residual_blocks(
        &mut self,
        layer: Layer<B::Floats>,
        count: usize,
        narrow: u32,
    ) -> Result<Layer<B::Floats>> {
        (0..count).try_fold(layer, |layer, _| self.block(&layer, 1, narrow, layer.size.channels))
    }

    /// Two separable convolutions, with `narrow` channels between them. If the size stays, the
    /// input is added.
    fn block(
        &mut self,
        input: &Layer<B::Floats>,
        stride: u32,
        narrow: u32,
        channels: u32,
    ) -> Result<Layer<B::Floats>> {
        let layer = self.depthwise(input, stride)?;
        let layer = self.pointwise(&layer, narrow, ACTIVATION_RELU, None)?;
        let layer = self.depthwise(&layer, 1)?;
        self.pointwise(&layer, channels, ACTIVATION_RELU, (stride == 1).then_some(&input.values))
    }

    fn depthwise(&mut self, input: &Layer<B::Floats>, stride: u32) -> Result<Layer<B::Floats>> {
        let weights = self.weights.take(10 * input.size.channels as usize);
        let values = self.backend.depthwise(&input.values, &weights, input.size, stride)?;
        Ok(Layer { values, size: input.size.shrunk(stride) })
    }

    fn pointwise(
        &mut self,
        input: &Layer<B::Floats>,
        channels: u32,
        activation: u32,
        residual: Option<&Tensor<B::Floats>>,
    ) -> Result<Layer<B::Floats>> {
        let size = input.size;
        let weights = self.weights.take((size.channels * channels) as usize);
        let biases = self.weights.take(channels as usize);
        let factors =
            Factors { left: &input.values, right: &weights, biases: Some(&biases), residual };
        let product = Product {
            activation,
            ..Product::new(size.width * size.height, size.channels, channels)
        };
        let values = self.backend.multiply(&factors, product)?;
        Ok(Layer { values, size: Features { channels, ..size } })
    }
}
