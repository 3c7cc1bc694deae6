//! Writes HEIF boxes round a few coded pictures, which `tests/data/make` made.

use super::*;

/// Each sample is 64x64, with these in its quarters.
pub const QUARTERS: [Pixel; 4] =
    [[200, 40, 40, 255], [40, 200, 40, 255], [40, 40, 200, 255], [128, 128, 128, 255]];

/// With the name of its format and its bits a channel. The deep HEIC is 4:2:2.
pub const SAMPLES: [(&[u8], &str, u8); 4] = [
    (include_bytes!("../data/quarters.heic"), "heic", 8),
    (include_bytes!("../data/quarters-10.heic"), "heic", 10),
    (include_bytes!("../data/quarters.avif"), "avif", 8),
    (include_bytes!("../data/quarters-10.avif"), "avif", 10),
];

/// Each is 200x150, which a video decoder takes: as phones code it, with several slices and rarer
/// tools, with 10 bits, and in 4:4:4.
pub const PHOTOS: [&[u8]; 4] = [
    include_bytes!("../data/photo.heic"),
    include_bytes!("../data/photo-slices.heic"),
    include_bytes!("../data/photo-10.heic"),
    include_bytes!("../data/photo-444.heic"),
];
/// The same size, and all magenta.
pub const TELLTALE: &[u8] = include_bytes!("../data/magenta.heic");

/// Animated AVIFs of 64x48 and five frames: plain, with alpha, and with 10 bits.
pub const MOVIES: [&[u8]; 3] = [
    include_bytes!("../data/movie.avif"),
    include_bytes!("../data/movie-alpha.avif"),
    include_bytes!("../data/movie-10.avif"),
];

/// Valid HEVC whose every syntax element was drawn at random, for the tools that x265 does not use:
/// tiles, dependent slices, PCM, explicit scaling lists and the range extensions. Each comes with the
/// CRC-32 of its planes, on which at least two other decoders agree. A video decoder takes the first three.
pub const RANDOM_SYNTAX: [(&[u8], u32); 9] = [
    (include_bytes!("../data/random-0.heic"), 0x8bfb21d5),
    (include_bytes!("../data/random-1.heic"), 0xb03dafc1),
    (include_bytes!("../data/random-2.heic"), 0xefbc8247),
    (include_bytes!("../data/random-3.heic"), 0xf919aeee),
    (include_bytes!("../data/random-4.heic"), 0xe72b5e19),
    (include_bytes!("../data/random-5.heic"), 0x87839541),
    (include_bytes!("../data/random-6.heic"), 0x9134b1c3),
    (include_bytes!("../data/random-7.heic"), 0xd6fda5c8),
    (include_bytes!("../data/random-8.heic"), 0x33fa0112),
];

fn boxed(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [&(data.len() as u32 + 8).to_be_bytes()[..], name, &data].concat()
}

fn short(number: usize) -> [u8; 2] {
    (number as u16).to_be_bytes()
}

fn long(number: usize) -> [u8; 4] {
    (number as u32).to_be_bytes()
}

#[derive(Clone)]
pub struct Item {
    pub kind: [u8; 4],
    pub data: Vec<u8>,
    properties: Vec<Vec<u8>>,
    /// To other items, counted from 1.
    links: Vec<([u8; 4], Vec<usize>)>,
}

impl Item {
    pub fn new(kind: &[u8; 4], data: &[u8]) -> Self {
        Self { kind: *kind, data: data.to_vec(), properties: Vec::new(), links: Vec::new() }
    }

    /// A sample's coded picture, said to be of that size. Only the codec tells of its colours.
    pub fn of(sample: &[u8], side: usize) -> Self {
        Self::of_size(sample, side, side)
    }

    pub fn of_size(sample: &[u8], width: usize, height: usize) -> Self {
        let meta = heic_rs::meta::parse(sample).unwrap();
        let settings =
            [b"hvcC", b"av1C"].iter().find_map(|name| meta.props.find(meta.primary, name)).unwrap();
        let item = Self::new(
            &meta.primary_item().unwrap().item_type,
            &meta.item_data(sample, meta.primary).unwrap(),
        );
        item.with(&settings.boxtype, settings.payload).sized(width, height)
    }

    /// Of the next four items.
    pub fn grid(width: usize, height: usize) -> Self {
        Self::grid_of(2, 2, [width, height])
    }

    /// Of the items after it.
    pub fn grid_of(columns: usize, rows: usize, [width, height]: [usize; 2]) -> Self {
        let counts = [rows as u8 - 1, columns as u8 - 1];
        let grid = Self::new(b"grid", &[[0, 0], counts, short(width), short(height)].concat());
        grid.sized(width, height).link(b"dimg", &Vec::from_iter(2..columns * rows + 2))
    }

    fn sized(self, width: usize, height: usize) -> Self {
        self.with(b"ispe", &[[0; 4], long(width), long(height)].concat())
    }

    pub fn with(mut self, name: &[u8; 4], data: &[u8]) -> Self {
        self.properties.push(boxed(name, &[data]));
        self
    }

    /// In the full range.
    pub fn coded_as(self, primaries: u8, transfer: u8, matrix: u8) -> Self {
        self.with(b"colr", &[&b"nclx"[..], &[0, primaries, 0, transfer, 0, matrix, 0x80]].concat())
    }

    /// Its luma becomes the first item's alpha.
    pub fn alpha(self) -> Self {
        self.alpha_of(1)
    }

    pub fn alpha_of(self, item: usize) -> Self {
        self.with(b"auxC", b"\0\0\0\0urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0")
            .link(b"auxl", &[item])
    }

    pub fn link(mut self, name: &[u8; 4], to: &[usize]) -> Self {
        self.links.push((*name, to.to_vec()));
        self
    }
}

/// The first item is the primary one.
pub fn file(items: &[Item]) -> Vec<u8> {
    let [mut infos, mut places, mut links, mut properties, mut owners, mut data] =
        [const { Vec::new() }; 6];
    let mut numbers = 1..;
    for (id, item) in (1..).zip(items) {
        infos.extend(boxed(b"infe", &[&[2, 0, 0, 0], &short(id), &[0, 0], &item.kind, &[0]]));
        let in_idat = [short(id), short(1), short(0), short(1)].concat();
        places.extend([&in_idat[..], &long(data.len()), &long(item.data.len())].concat());
        data.extend(&item.data);
        for (name, to) in &item.links {
            let others: Vec<u8> = to.iter().flat_map(|&other| short(other)).collect();
            links.extend(boxed(name, &[&short(id), &short(to.len()), &others]));
        }
        properties.extend(item.properties.concat());
        owners.extend(short(id).into_iter().chain([item.properties.len() as u8]));
        owners.extend(numbers.by_ref().take(item.properties.len()));
    }
    let count = items.len();
    let meta = [
        vec![0; 4],
        boxed(b"hdlr", &[&[0; 8], b"pict", &[0; 13]]),
        boxed(b"pitm", &[&[0; 4], &short(1)]),
        boxed(b"iinf", &[&[0; 4], &short(count), &infos]),
        boxed(b"iloc", &[&[1, 0, 0, 0, 0x44, 0], &short(count), &places]),
        boxed(b"iref", &[&[0; 4], &links]),
        boxed(
            b"iprp",
            &[&boxed(b"ipco", &[&properties]), &boxed(b"ipma", &[&[0; 4], &long(count), &owners])],
        ),
        boxed(b"idat", &[&data]),
    ];
    [boxed(b"ftyp", &[b"mif1\0\0\0\0mif1"]), boxed(b"meta", &[&meta.concat()])].concat()
}
