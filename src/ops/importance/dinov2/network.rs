//! DINOv2's vision transformer.

use super::weights::{HEAD_WIDTH, PATCH_SIDE, SIDE_PATCHES, Weights};
use crate::backend::params::{ACTIVATION_GELU, ACTIVATION_NONE, Patches, Product};
use crate::backend::{Factors, Networks, Tensor};
use crate::runtime::Result;

pub(super) const PATCHES: usize = (SIDE_PATCHES * SIDE_PATCHES) as usize;
/// The class token, and then one for each patch.
const TOKENS: u32 = 1 + PATCHES as u32;
/// Of the colours that the model was trained on, from 0 to 1.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

/// What the model makes of a picture's patches.
pub(super) struct Seen {
    /// The class token's attention to each in the last layer, summed over the heads.
    pub attention: Vec<f32>,
    /// The dot product of each one's final token with each other's.
    pub products: Vec<f32>,
}

pub(super) fn run<B: Networks>(
    backend: &B,
    weights: &Weights,
    picture: &B::Frames,
) -> Result<Seen> {
    let width = weights.width;
    let mut model = Model { backend, weights: backend.load_weights(&weights.values)?, width };
    let mut tokens = model.embed(picture)?;
    let mut attention = Vec::new();
    for layer in 1..=weights.layers {
        let [queries, keys, values] = model.project(&tokens)?;
        if layer == weights.layers {
            attention = backend.download_tensor(&model.attention(&queries, &keys, 1)?)?;
        }
        tokens = model.attend(&model.attention(&queries, &keys, TOKENS)?, &values, &tokens)?;
        tokens = model.feed_forward(&tokens, weights.inner_width)?;
    }
    let tokens = model.normalise(&tokens)?;
    let patches = tokens.slice(width as usize..tokens.len());
    let each_with_each = by_rows(PATCHES as u32, width, PATCHES as u32);
    let products = backend.multiply(&Factors::new(&patches, &patches), each_with_each)?;

    let of_patch =
        |patch: usize| attention.chunks(TOKENS as usize).map(|head| head[1 + patch]).sum();
    let attention = (0..PATCHES).map(of_patch).collect();
    Ok(Seen { attention, products: backend.download_tensor(&products)? })
}

/// A product whose right factor is `[column][depth]`.
fn by_rows(rows: u32, depth: u32, columns: u32) -> Product {
    Product { depth_stride: 1, column_stride: depth, ..Product::new(rows, depth, columns) }
}

struct Model<'b, B: Networks> {
    backend: &'b B,
    /// Those that are yet to be used.
    weights: Tensor<B::Floats>,
    /// Of a token.
    width: u32,
}

impl<B: Networks> Model<'_, B> {
    fn embed(&mut self, picture: &B::Frames) -> Result<Tensor<B::Floats>> {
        let patches = Patches {
            side: PATCH_SIDE,
            stride: PATCH_SIDE,
            margin: 0,
            blank_rows: 1,
            scale: DEVIATIONS.map(|deviation| 1.0 / (255.0 * deviation)),
            shift: [0, 1, 2].map(|c| -MEANS[c] / DEVIATIONS[c]),
        };
        let positions = self.weights.take((TOKENS * self.width) as usize);
        self.linear(
            &self.backend.cut_patches(picture, patches)?,
            self.width,
            ACTIVATION_NONE,
            Some(&positions),
        )
    }

    /// Each token's query, key and value.
    fn project(&mut self, tokens: &Tensor<B::Floats>) -> Result<[Tensor<B::Floats>; 3]> {
        let normal = self.normalise(tokens)?;
        let mut next = || self.linear(&normal, self.width, ACTIVATION_NONE, None);
        Ok([next()?, next()?, next()?])
    }

    /// For the first `rows` tokens and each head, the share of its attention that each token has.
    fn attention(
        &self,
        queries: &Tensor<B::Floats>,
        keys: &Tensor<B::Floats>,
        rows: u32,
    ) -> Result<Tensor<B::Floats>> {
        let product = Product {
            heads: self.width / HEAD_WIDTH,
            head_stride: HEAD_WIDTH,
            column_stride: self.width,
            ..by_rows(rows, HEAD_WIDTH, TOKENS)
        };
        self.backend.softmax(&self.backend.multiply(&Factors::new(queries, keys), product)?, TOKENS)
    }

    fn attend(
        &mut self,
        attention: &Tensor<B::Floats>,
        values: &Tensor<B::Floats>,
        tokens: &Tensor<B::Floats>,
    ) -> Result<Tensor<B::Floats>> {
        let product = Product {
            heads: self.width / HEAD_WIDTH,
            head_stride: HEAD_WIDTH,
            depth_stride: self.width,
            ..Product::new(TOKENS, TOKENS, HEAD_WIDTH)
        };
        let mixed = self.backend.multiply(&Factors::new(attention, values), product)?;
        self.linear(&mixed, self.width, ACTIVATION_NONE, Some(tokens))
    }

    fn feed_forward(
        &mut self,
        tokens: &Tensor<B::Floats>,
        inner_width: u32,
    ) -> Result<Tensor<B::Floats>> {
        let normal = self.normalise(tokens)?;
        let inner = self.linear(&normal, inner_width, ACTIVATION_GELU, None)?;
        self.linear(&inner, self.width, ACTIVATION_NONE, Some(tokens))
    }

    fn normalise(&mut self, tokens: &Tensor<B::Floats>) -> Result<Tensor<B::Floats>> {
        self.backend.normalise(tokens, &self.weights.take(2 * self.width as usize))
    }

    fn linear(
        &mut self,
        input: &Tensor<B::Floats>,
        columns: u32,
        activation: u32,
        residual: Option<&Tensor<B::Floats>>,
    ) -> Result<Tensor<B::Floats>> {
        let depth = input.len() as u32 / TOKENS;
        let weights = self.weights.take((columns * depth) as usize);
        let biases = self.weights.take(columns as usize);
        let factors = Factors { left: input, right: &weights, biases: Some(&biases), residual };
        self.backend.multiply(&factors, Product { activation, ..by_rows(TOKENS, depth, columns) })
    }
}
