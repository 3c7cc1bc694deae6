//! Reads DINOv2's `model.safetensors`, and lays the weights out in the order of their use.

use std::path::Path;
use std::sync::Arc;

use safetensors::{Dtype, SafeTensors};

use crate::runtime::{Error, ErrorKind, Result};

pub(super) const PATCH_SIDE: u32 = 14;
/// The picture is seen as a square of this many patches a side.
pub(super) const SIDE_PATCHES: u32 = 22;
pub(super) const HEAD_WIDTH: u32 = 64;
/// With wider tokens, places in a tensor could pass 32 bits.
const MAX_WIDTH: usize = 8192;

pub(super) struct Weights {
    pub values: Arc<Vec<f32>>,
    /// Of a token, and of what it is within a layer's second half.
    pub width: u32,
    pub inner_width: u32,
    pub layers: usize,
}

impl Weights {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = std::fs::read(path).map_err(|error| {
            Error::caused(ErrorKind::NoModel, error).about(format_args!("cannot read {name}"))
        })?;
        let file = SafeTensors::deserialize(&bytes).map_err(Error::options);
        file.and_then(|file| File(file).weights()).map_err(|error| {
            error.about(format_args!("{name} is not the model facebook/dinov2-small"))
        })
    }
}

struct File<'b>(SafeTensors<'b>);

impl File<'_> {
    fn weights(&self) -> Result<Weights> {
        let width = self.length("layernorm.weight")?;
        let inner = self.length("encoder.layer.0.mlp.fc1.bias")?;
        let widths = HEAD_WIDTH as usize..=MAX_WIDTH;
        if !(width.is_multiple_of(HEAD_WIDTH as usize)
            && widths.contains(&width)
            && widths.contains(&inner))
        {
            return Err(Error::options(format!("its layers are {width} and {inner} wide")));
        }
        let has_layer =
            |layer: &usize| self.length(&format!("encoder.layer.{layer}.norm1.weight")).is_ok();
        let layers = 1 + (1..).take_while(has_layer).count();

        let mut values = self.embeddings(width)?;
        for layer in 0..layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            // Scales that follow a linear layer become part of it.
            let of_queries = vec![1.0 / (HEAD_WIDTH as f32).sqrt(); width];
            let of_attention = self.floats(&name("layer_scale1.lambda1"), width)?;
            let of_mlp = self.floats(&name("layer_scale2.lambda1"), width)?;
            let ones = vec![1.0; width];
            values.extend(self.norm(&name("norm1"), width)?);
            values.extend(self.linear(&name("attention.attention.query"), width, &of_queries)?);
            values.extend(self.linear(&name("attention.attention.key"), width, &ones)?);
            values.extend(self.linear(&name("attention.attention.value"), width, &ones)?);
            values.extend(self.linear(&name("attention.output.dense"), width, &of_attention)?);
            values.extend(self.norm(&name("norm2"), width)?);
            values.extend(self.linear(&name("mlp.fc1"), width, &vec![1.0; inner])?);
            values.extend(self.linear(&name("mlp.fc2"), inner, &of_mlp)?);
        }
        values.extend(self.norm("layernorm", width)?);
        Ok(Weights {
            values: Arc::new(values),
            width: width as u32,
            inner_width: inner as u32,
            layers,
        })
    }

    /// What is added to each token for its position, and then the linear layer on patches.
    fn embeddings(&self, width: usize) -> Result<Vec<f32>> {
        const POSITIONS: &str = "embeddings.position_embeddings";
        let side = (self.length(POSITIONS)? / width).saturating_sub(1).isqrt().max(1);
        let positions = self.floats(POSITIONS, (1 + side * side) * width)?;
        let (of_class, of_patches) = positions.split_at(width);
        let class = self.floats("embeddings.cls_token", width)?;
        let pixels = (PATCH_SIDE * PATCH_SIDE) as usize;
        let linear =
            self.linear("embeddings.patch_embeddings.projection", 3 * pixels, &vec![1.0; width])?;
        let (planar, biases) = linear.split_at(3 * pixels * width);

        // The class token is made from a blank patch, which gives it the biases.
        let mut values: Vec<f32> = (0..width).map(|c| class[c] + of_class[c] - biases[c]).collect();
        values.extend(resampled(of_patches, side, width));
        for planes in planar.chunks(3 * pixels) {
            values.extend((0..3 * pixels).map(|at| planes[at % 3 * pixels + at / 3]));
        }
        values.extend(biases);
        Ok(values)
    }

    fn norm(&self, name: &str, width: usize) -> Result<Vec<f32>> {
        let part = |part: &str| self.floats(&format!("{name}.{part}"), width);
        Ok([part("weight")?, part("bias")?].concat())
    }

    /// Its weights as `[column][depth]` and then its biases, each times its column's scale.
    fn linear(&self, name: &str, depth: usize, scales: &[f32]) -> Result<Vec<f32>> {
        let mut values = self.floats(&format!("{name}.weight"), scales.len() * depth)?;
        for (column, scale) in values.chunks_mut(depth).zip(scales) {
            column.iter_mut().for_each(|weight| *weight *= scale);
        }
        let biases = self.floats(&format!("{name}.bias"), scales.len())?;
        values.extend(biases.iter().zip(scales).map(|(bias, scale)| bias * scale));
        Ok(values)
    }

    fn length(&self, name: &str) -> Result<usize> {
        Ok(self.0.tensor(name).map_err(Error::options)?.shape().iter().product())
    }

    fn floats(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let tensor = self.0.tensor(name).map_err(Error::options)?;
        let values: Vec<f32> =
            tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let is_finite = values.iter().fold(true, |so_far, value| so_far & value.is_finite());
        if tensor.dtype() != Dtype::F32 || values.len() != length || !is_finite {
            return Err(Error::options(format!("{name} is not {length} finite floats of 32 bits")));
        }
        Ok(values)
    }
}

/// A square of `side` by `side` tokens, brought to `SIDE_PATCHES` as the model's own code does it:
/// by cubic convolution with a = -0.75.
fn resampled(tokens: &[f32], side: usize, width: usize) -> Vec<f32> {
    let cubic = |d: f32| match d {
        ..=1.0 => (1.25 * d - 2.25) * d * d + 1.0,
        _ => -0.75 * (((d - 5.0) * d + 8.0) * d - 4.0),
    };
    let taps = |at: u32| {
        let centre = (at as f32 + 0.5) * side as f32 / SIDE_PATCHES as f32 - 0.5;
        let places = [-1.0, 0.0, 1.0, 2.0].map(|step| centre.floor() + step);
        places.map(|place| ((place as usize).min(side - 1), cubic((place - centre).abs())))
    };
    let mut out = vec![0.0; (SIDE_PATCHES * SIDE_PATCHES) as usize * width];
    for (at, sums) in (0..).zip(out.chunks_mut(width)) {
        for (y, down) in taps(at / SIDE_PATCHES) {
            for (x, across) in taps(at % SIDE_PATCHES) {
                let token = &tokens[(y * side + x) * width..];
                sums.iter_mut().zip(token).for_each(|(sum, value)| *sum += down * across * value);
            }
        }
    }
    out
}
