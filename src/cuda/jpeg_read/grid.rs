//! How a picture's blocks lie in its MCUs.

use crate::cpu::libjpeg::{Coding, Component, Decoder, Header};

pub(super) struct Grid {
    pub header: Header,
    coding: Coding,
    /// For each component, the pixels across and down to one of its samples.
    pub stretches: Vec<(u32, u32)>,
    /// The component of each block of an MCU.
    pub slots: Vec<u32>,
    pub mcus_across: u32,
    pub mcus_down: u32,
}

impl Grid {
    /// For a decoder that has read enough to know its coding. `None` if it has met damage, or if a
    /// sample stands for no whole number of pixels.
    pub fn of(decoder: &Decoder<'_>) -> Option<Self> {
        let header = decoder.header();
        let coding = decoder.coding().filter(|_| decoder.damage().is_none())?;
        let components = &coding.components[..header.components()];
        let pixel_side = components.iter().map(|component| component.side).min()?;
        let mcu_width = components.iter().map(|component| component.across).max()? * pixel_side;
        let mcu_height = components.iter().map(|component| component.down).max()? * pixel_side;
        let whole =
            |pixels: u32, samples: u32| pixels.is_multiple_of(samples).then(|| pixels / samples);
        let stretch = |&Component { across, down, side, .. }: &Component| {
            whole(mcu_width, across * side).zip(whole(mcu_height, down * side))
        };
        let slots = (0..).zip(components).flat_map(|(number, component)| {
            std::iter::repeat_n(number, (component.across * component.down) as usize)
        });
        Some(Self {
            header,
            stretches: components.iter().map(stretch).collect::<Option<_>>()?,
            slots: slots.collect(),
            mcus_across: header.size().width.div_ceil(mcu_width),
            mcus_down: header.size().height.div_ceil(mcu_height),
            coding,
        })
    }

    pub fn components(&self) -> &[Component] {
        &self.coding.components[..self.header.components()]
    }

    /// The MCUs from one restart marker to the next.
    pub fn interval_mcus(&self) -> u32 {
        match self.coding.restart_interval {
            0 => self.mcus(),
            mcus => mcus,
        }
    }

    pub fn intervals(&self) -> usize {
        self.mcus().div_ceil(self.interval_mcus()) as usize
    }

    /// The blocks in a row of MCUs.
    pub fn row_blocks(&self) -> usize {
        self.mcus_across as usize * self.slots.len()
    }

    pub fn mcus(&self) -> u32 {
        self.mcus_across * self.mcus_down
    }

    pub fn blocks(&self) -> usize {
        self.mcus() as usize * self.slots.len()
    }

    /// The place of a component's first block in an MCU.
    pub fn first_slot(&self, component: usize) -> usize {
        self.slots.partition_point(|&earlier| (earlier as usize) < component)
    }
}
