//! Readers, and streams whose length is unknown.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, Write};
use std::rc::Rc;

use common::*;

/// A reader that is not `Send`, gives a few bytes at a time, and is sometimes interrupted.
struct Pipe<R> {
    bytes: R,
    given: Rc<Cell<usize>>,
    calls: usize,
}

fn pipe<R: Read>(bytes: R) -> (Pipe<R>, Rc<Cell<usize>>) {
    let given = Rc::new(Cell::new(0));
    (Pipe { bytes, given: given.clone(), calls: 0 }, given)
}

impl<R: Read> Read for Pipe<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.calls += 1;
        if self.calls.is_multiple_of(5) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let most = buffer.len().min(self.calls % 97 + 1);
        let count = self.bytes.read(&mut buffer[..most])?;
        self.given.set(self.given.get() + count);
        Ok(count)
    }
}

/// A video of 4x4 that never ends.
struct Endless(Cursor<Vec<u8>>);

fn endless() -> Endless {
    Endless(Cursor::new(b"YUV4MPEG2 W4 H4 Cmono\n".to_vec()))
}

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.position() == self.0.get_ref().len() as u64 {
            self.0 = Cursor::new([&b"FRAME\n"[..], &[9; 16]].concat());
        }
        self.0.read(buffer)
    }
}

fn per_frame(width: u32) -> Seamcarve {
    Seamcarve::new().width(width).temporal(Temporal::PerFrame)
}

#[test]
fn any_reader_gives_what_its_bytes_give() {
    for file in
        [ORBIT, ROCKET, &Image::decode(ORBIT).encode(Format::WebP), &Video::small(20).bytes()]
    {
        let expected = cpu().job(file).encode(Format::Gif).unwrap().value;
        assert!(cpu().read(pipe(file).0).encode(Format::Gif).unwrap().value == expected);
        let mut padded = Cursor::new([b"junk", file].concat());
        padded.set_position(4);
        assert!(cpu().read_seekable(padded).encode(Format::Gif).unwrap().value == expected);
        assert_eq!(cpu().read(file).info().unwrap(), cpu().info(file).unwrap());
    }
}

#[test]
fn every_operation_makes_of_a_stream_what_it_makes_of_the_same_frames() {
    let video = Video::small(75).bytes();
    let frames = Image::decode(&video);
    let shared = |width| Seamcarve::new().width(width);
    let map = cpu().job(&video).then(shared(9)).seam_map().unwrap();
    assert_eq!((map.width, map.frames), (9, 75));
    let chains: [Vec<Operation>; 8] = [
        vec![Composite::new().width(9).into()],
        vec![shared(11).height(14).into()],
        vec![per_frame(11).into()],
        vec![per_frame(11).remove(Area::new(2, 0, 2, 12)).protect_auto(true).into()],
        vec![shared(12).reuse(&map.value).into()],
        vec![shared(12).view(View::Seams).into()],
        vec![per_frame(14).into(), shared(12).into(), shared(15).into()],
        vec![shared(12).into(), per_frame(10).into()],
    ];
    for operations in chains {
        let listed = cpu().job(frames.input().delay(Duration::from_millis(40))).range(1..).step(2);
        let expected = listed.then_all(operations.clone()).frames().unwrap().value;
        let piped = cpu().read(pipe(&video[..]).0).range(1..).step(2).then_all(operations.clone());
        assert_eq!(piped.frames().unwrap().value, expected, "{operations:?}");
        let sought =
            cpu().read_seekable(Cursor::new(&video)).range(1..).step(2).then_all(operations);
        assert_eq!(sought.frames().unwrap().value, expected);
    }
}

#[test]
fn formats_that_begin_with_their_length_come_out_as_from_a_file() {
    let video = Video::noise(&mut Rng::with_seed(1), 80, 60, "444", 40).bytes();
    let frames = Image::decode(&video);
    let listed = || cpu().job(frames.input().delay(Duration::from_millis(40)));
    for format in [Format::Apng, Format::Png, Format::WebP] {
        let streamed = cpu().read(&video[..]).encode(format).unwrap().value;
        assert!(streamed == listed().lossy_source().encode(format).unwrap().value, "{format}");
    }
    let (mut streamed, mut expected) = (Vec::new(), Vec::new());
    let atlas = cpu().read(&video[..]).sheet(Sheet::new(), Format::Png, &mut streamed).unwrap();
    let same = listed().sheet(Sheet::new(), Format::Png, &mut expected).unwrap();
    assert_eq!(atlas.value.to_json(""), same.value.to_json(""));
    assert_eq!(Image::decode(&streamed), Image::decode(&expected));
}

/// Notes how much of the input had been read when the output first got far enough to hold a frame.
struct Witness {
    given: Rc<Cell<usize>>,
    written: usize,
    read_by_then: Option<usize>,
}

impl Write for Witness {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written += bytes.len();
        if self.written > 1500 {
            self.read_by_then.get_or_insert(self.given.get());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn output_starts_long_before_the_input_ends() {
    let video = Video::small(400).bytes();
    let operations: [(Operation, _); 2] =
        [(Composite::new().width(14).into(), 25), (per_frame(14).into(), 100)];
    for (operation, most_frames) in operations {
        for format in [Format::Gif, Format::Y4m, Format::Rgba] {
            let (reader, given) = pipe(&video[..]);
            let mut witness = Witness { given, written: 0, read_by_then: None };
            cpu().read(reader).then(operation.clone()).write(format, &mut witness).unwrap();
            let frames_read = witness.read_by_then.unwrap() * 400 / video.len();
            assert!(frames_read <= most_frames, "{format}: {frames_read}");
        }
    }
}

#[test]
fn a_job_reads_no_further_than_its_range() {
    assert_eq!(cpu().read(endless()).range(5..9).frames().unwrap().frames, 4);
}

#[test]
fn each_limit_ends_an_endless_stream() {
    type Tighten = fn(&mut Limits);
    let cases: [(Tighten, Operation, &str); 7] = [
        (|l| l.frames = 50, Composite::new().into(), "51 frames"),
        (|l| l.frames = 50, Seamcarve::new().width(3).into(), "51 frames"),
        (|l| l.stream_bytes = 1000, Composite::new().into(), "1012 bytes"),
        (|l| l.total_pixels = 1600, Composite::new().width(2).into(), "input has at least 1616"),
        (|l| l.total_pixels = 1600, Composite::new().width(8).into(), "output has at least 2048"),
        (|l| l.carve_work = 1000, per_frame(3).into(), "the carve would search"),
        (|l| l.output_bytes = 5000, Composite::new().into(), "the result takes"),
    ];
    for (tighten, operation, cause) in cases {
        let engine = limited(tighten);
        let error = engine.read(endless()).then(operation).frames().unwrap_err();
        assert_error(&error, ErrorKind::Limit, cause);
    }

    let engine = limited(|limits| (limits.input_bytes, limits.output_pixels) = (1000, 1000));
    let sheet = engine.read(endless()).sheet(Sheet::new(), Format::Png, io::sink()).unwrap_err();
    assert!(sheet.to_string().starts_with("a sheet of 64 frames"), "{sheet}");
    let junk = engine.read(io::repeat(7)).frames().unwrap_err();
    assert_eq!(
        junk.to_string(),
        "the input has at least 1001 bytes, and the limit is 1000 bytes (`max_input_bytes`)"
    );
}

#[test]
fn a_deadline_ends_an_endless_stream() {
    let job = cpu().read(endless()).range(99_999..).timeout(Duration::from_millis(1));
    assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn a_spool_gives_a_pipe_again_and_then_goes_on() {
    let mut spool = Spool::new(&b"abcdef"[..]);
    spool.read_exact(&mut [0; 4]).unwrap();
    assert!(spool.seek(io::SeekFrom::Start(5)).is_err());
    spool.seek_relative(-3).unwrap();
    assert_eq!(io::read_to_string(spool).unwrap(), "bcdef");
}
