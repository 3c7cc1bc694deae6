//! Launches `kernels/images.cu`, after the kernels that decode the same pictures.

use super::arena::{Arena, Room, spread};
use super::driver::kernels::images::{
    FIRST_PASS, SECOND_PASS_8, SECOND_PASS_16, SECOND_PASS_32, WEIGH_TAPS,
};
use super::driver::{Inbox, Launch, Queue};
use super::jpeg_read::{Baseline, Several};
use super::{Cuda, DeviceClips, ensure};
use crate::backend::params::{Address, Image, ImageAxis, ImagesParams, PASS_ROWS, QUAD, Reading};
use crate::backend::{FromJpeg, Jpeg};
use crate::options::{Clips, Elements};
use crate::pixels::{Color, Depth, FixedAxis, FixedResize, Shape};
use crate::runtime::Result;

/// The images of one launch take no more than this in the tensor.
const LAUNCH_BYTES: usize = 64 << 20;

/// Where the images go.
#[derive(Clone, Copy)]
pub(crate) enum ImageTarget<'t> {
    Device(&'t DeviceClips),
    /// It is called with an image's number and its bytes.
    Host(&'t (dyn Fn(usize, &[u8]) + Sync)),
}

/// Takes JPEGs into a tensor, and waits for none of them before it must.
pub(crate) struct ImageWriter<'w, 'a> {
    queue: &'w Queue<'a>,
    /// An image is a clip of one frame.
    form: &'w Clips,
    elements: &'w Elements,
    background: Color,
    target: ImageTarget<'w>,
    filling: Option<Filling>,
    /// The numbers of each launch's pictures, and whether a kernel has refused each.
    launched: Vec<(Vec<usize>, Inbox<u32>)>,
}

/// Pictures that are yet to be launched.
struct Filling {
    jpegs: Several,
    images: Vec<Image>,
    numbers: Vec<usize>,
    /// All have this one's filter.
    axis: FixedAxis,
}

impl<'w, 'a> ImageWriter<'w, 'a> {
    pub fn new(
        cuda: &'w Cuda<'a>,
        form: &'w Clips,
        elements: &'w Elements,
        background: Color,
        target: ImageTarget<'w>,
    ) -> Self {
        Self {
            queue: &cuda.queue,
            form,
            elements,
            background,
            target,
            filling: None,
            launched: Vec::new(),
        }
    }

    /// Queues a JPEG as the image `number`, mirrored if it `flips`. `None` if it is not for these kernels.
    pub fn add(
        &mut self,
        number: usize,
        jpeg: &Jpeg<'_>,
        resize: FixedResize,
        flips: bool,
    ) -> Result<Option<FromJpeg<()>>> {
        let size = (resize.x.span.size, resize.y.span.size);
        ensure(size == self.form.frames().size(), "an image has its tensor's size")?;
        let Some(jpeg) =
            Baseline::open(self.queue, &Jpeg { wanted: Some(resize.window()), ..*jpeg })?
        else {
            return Ok(None);
        };
        let window = jpeg.window();
        let pitch = window.width().next_multiple_of(QUAD);
        let pixels = Shape::still(pitch, window.height()).pixels();
        let between = resize.between();
        let resizing =
            Room::scratch::<u32>(between.pixels()) + axis_room(resize.x) + axis_room(resize.y);
        let room = jpeg.room() + Room::scratch::<u32>(pixels) + resizing;
        let is_countable = resize.x.span.scaled.max(resize.y.span.scaled) <= i32::MAX as u32;
        if !Several::could_hold(room + self.own_room())
            || !is_countable
            || self.form.bytes() > LAUNCH_BYTES
        {
            return Ok(None);
        }
        if self.filling.as_ref().is_some_and(|it| !it.jpegs.can_hold(room + self.own_room())) {
            self.launch()?;
        }
        let filling = match &mut self.filling {
            Some(filling) => filling,
            empty => {
                let jpegs = Several::new(self.queue)?;
                empty.insert(Filling {
                    jpegs,
                    images: Vec::new(),
                    numbers: Vec::new(),
                    axis: resize.x,
                })
            }
        };

        let pixels = filling.jpegs.arena.scratch(pixels)?;
        let Some(added) = filling.jpegs.add(jpeg, pixels, pitch)? else { return Ok(None) };
        let arena = &mut filling.jpegs.arena;
        // The first pass leaves out the lines that only the decoder's alignment has added.
        let read = resize.window();
        let (skipped, origin_x, origin_y) = match resize.is_across_first {
            true => ((read.top - window.top) * pitch, window.left, read.top),
            false => (read.left - window.left, read.left, window.top),
        };
        filling.images.push(Image {
            pixels: pixels.add(skipped as usize),
            between: arena.scratch(between.pixels())?,
            elements: Address::NULL,
            x: ImageAxis { is_reversed: flips.into(), ..describe(resize.x, origin_x, arena)? },
            y: describe(resize.y, origin_y, arena)?,
            pitch,
            between_width: between.width,
            between_height: between.height,
            is_across_first: resize.is_across_first.into(),
        });
        filling.numbers.push(number);
        if (filling.numbers.len() + 1) * self.form.bytes() > LAUNCH_BYTES {
            self.launch()?;
        }
        Ok(Some(added))
    }

    /// Waits for all, and gives the numbers of those that a kernel has refused.
    pub fn finish(mut self) -> Result<Vec<usize>> {
        self.launch()?;
        let mut refused = Vec::new();
        for (numbers, flags) in self.launched {
            let flags = self.queue.collect(flags)?;
            refused.extend(numbers.iter().zip(flags.iter()).filter(|it| *it.1 != 0).map(|it| it.0));
        }
        Ok(refused)
    }

    /// What a launch takes besides its pictures.
    fn own_room(&self) -> Room {
        Room::staged::<Elements>(1)
    }

    /// Launches those that have been added. That also happens by itself, when there is no room for more.
    pub fn launch(&mut self) -> Result<()> {
        let Some(mut filling) = self.filling.take().filter(|it| !it.images.is_empty()) else {
            return Ok(());
        };
        let bytes = self.form.bytes();
        let numbers = filling.numbers.clone();
        let refused = match self.target {
            ImageTarget::Device(tensor) => {
                for (image, &number) in filling.images.iter_mut().zip(&numbers) {
                    image.elements = tensor.clip(number, self.form)?;
                }
                self.launch_kernels(filling)?
            }
            ImageTarget::Host(take) => {
                let tensor = self.queue.buffer::<u8>(numbers.len() * bytes)?;
                for (at, image) in filling.images.iter_mut().enumerate() {
                    image.elements = tensor.address().add(at * bytes);
                }
                let refused = self.launch_kernels(filling)?;
                let host = self.queue.download(&tensor)?;
                numbers
                    .iter()
                    .zip(host.chunks(bytes))
                    .for_each(|(&number, image)| take(number, image));
                refused
            }
        };
        self.launched.push((numbers, refused));
        Ok(())
    }

    /// Each image has its place among the elements by now.
    fn launch_kernels(
        &self,
        Filling { mut jpegs, images, axis, .. }: Filling,
    ) -> Result<Inbox<u32>> {
        let tiles =
            |size: Shape| Launch::tiles(size.sized(size.width, size.height.div_ceil(PASS_ROWS)));
        let first_tiles = |image: &Image| {
            tiles(Shape::still(image.between_width, image.between_height)).grid.iter().product()
        };
        let (blocks, first_grid) = spread(images.iter().map(first_tiles))?;
        let spacing = self.form.spacing();
        let params = ImagesParams {
            images: jpegs.arena.stage(&images)?,
            levels: jpegs.arena.stage(self.elements.as_flattened())?,
            blocks,
            channel_spacing: spacing.channel as u32,
            pixel_spacing: spacing.pixel as u32,
            background: self.background.pixel(Depth::Eight) as u32,
            is_cubic: axis.is_cubic.into(),
            is_coarse: axis.is_coarse.into(),
            unused: 0,
        };
        let second_pass = match self.form.element_bytes() {
            1 => &SECOND_PASS_8,
            2 => &SECOND_PASS_16,
            _ => &SECOND_PASS_32,
        };
        let queue = self.queue;
        // SAFETY: each image's parts were sized from its resize, whose taps lie in the window that is
        // decoded. Its elements are those of one clip of this form.
        unsafe {
            let (_arena, refused) = jpegs.launch(queue)?;
            queue.launch(&WEIGH_TAPS, Launch::of([2, 1, images.len() as u32]), params)?;
            queue.launch(&FIRST_PASS, Launch::of(first_grid), params)?;
            queue.launch(second_pass, tiles(self.form.frames().times(images.len())), params)?;
            Ok(refused)
        }
    }
}

fn weights(axis: FixedAxis) -> usize {
    axis.max_taps() as usize * axis.span.size as usize
}

/// What [`describe`] takes.
fn axis_room(axis: FixedAxis) -> Room {
    Room::scratch::<Reading>(axis.span.size as usize) + Room::scratch::<i32>(weights(axis))
}

/// `origin` is the picture's pixel with which the pass's input begins.
fn describe(axis: FixedAxis, origin: u32, arena: &mut Arena) -> Result<ImageAxis> {
    let span = axis.span;
    Ok(ImageAxis {
        readings: arena.scratch(span.size as usize)?,
        weights: arena.scratch(weights(axis))?,
        source: span.source,
        scaled: span.scaled,
        offset: span.offset as i32,
        size: span.size,
        origin: origin as i32 - span.start as i32,
        is_reversed: 0,
    })
}
