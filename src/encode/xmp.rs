//! Makes XMP true of a copy, which is upright and holds nothing but its one picture.

use memchr::memmem;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::{NsReader, Writer};

/// The properties that tell of what a phone appends to a photo: a video, a gain map, a depth map,
/// the original, or more XMP. Each is a namespace, and how the names in it begin.
const OF_ATTACHMENTS: [(&str, &str); 10] = [
    ("http://ns.google.com/photos/1.0/camera/", "MotionPhoto"),
    ("http://ns.google.com/photos/1.0/camera/", "MicroVideo"),
    ("http://ns.google.com/photos/1.0/container/", ""),
    ("http://ns.google.com/photos/dd/1.0/device/", ""),
    ("http://ns.google.com/photos/1.0/depthmap/", ""),
    ("http://ns.google.com/photos/1.0/image/", ""),
    ("http://ns.google.com/photos/1.0/audio/", ""),
    ("http://ns.adobe.com/hdr-gain-map/1.0/", ""),
    ("http://ns.apple.com/HDRGainMap/1.0/", ""),
    ("http://ns.adobe.com/xmp/note/", "HasExtendedXMP"),
];

/// `None` if it tells of attachments, and is too broken for that to be taken out.
pub(super) fn for_copy(xmp: &[u8]) -> Option<Vec<u8>> {
    let mentions = |namespace: &str| memmem::find(xmp, namespace.as_bytes()).is_some();
    if OF_ATTACHMENTS.iter().any(|(namespace, _)| mentions(namespace)) {
        return without_attachments(xmp).ok().map(|rest| made_upright(&rest));
    }
    Some(made_upright(xmp))
}

fn is_of_attachment(namespace: &ResolveResult<'_>, name: &str) -> bool {
    let ResolveResult::Bound(namespace) = namespace else { return false };
    OF_ATTACHMENTS
        .iter()
        .any(|&(known, start)| namespace.as_ref() == known && name.starts_with(start))
}

/// A property may be an element or an attribute.
fn without_attachments(xmp: &[u8]) -> quick_xml::Result<Vec<u8>> {
    let mut reader = NsReader::from_reader(xmp);
    let mut writer = Writer::new(Vec::with_capacity(xmp.len()));
    loop {
        let event = reader.read_event()?;
        let is_dropped = |tag: &BytesStart<'_>| {
            let (namespace, name) = reader.resolver().resolve_element(tag.name());
            is_of_attachment(&namespace, name.as_ref())
        };
        match event {
            Event::Eof => return Ok(writer.into_inner()),
            Event::Start(tag) if is_dropped(&tag) => _ = reader.read_to_end(tag.name())?,
            Event::Empty(tag) if is_dropped(&tag) => {}
            Event::Start(tag) => {
                writer.write_event(Event::Start(kept_attributes(&tag, &reader)?))?
            }
            Event::Empty(tag) => {
                writer.write_event(Event::Empty(kept_attributes(&tag, &reader)?))?
            }
            other => writer.write_event(other)?,
        }
    }
}

fn kept_attributes(
    tag: &BytesStart<'_>,
    reader: &NsReader<&[u8]>,
) -> quick_xml::Result<BytesStart<'static>> {
    let mut kept = tag.to_owned();
    kept.clear_attributes();
    for attribute in tag.attributes() {
        let mut attribute = attribute?;
        let (namespace, name) = reader.resolver().resolve_attribute(attribute.key);
        if !is_of_attachment(&namespace, name.as_ref()) {
            // It may have stood between single quotes, and is written between double ones.
            attribute.value = attribute.value.replace('"', "&quot;").into();
            kept.push_attribute(attribute);
        }
    }
    Ok(kept)
}

/// XMP with its own copy of the orientation reset, whether that is an attribute or an element.
fn made_upright(xmp: &[u8]) -> Vec<u8> {
    const NAME: &[u8] = b"tiff:Orientation";
    let mut upright = xmp.to_vec();
    for at in memmem::find_iter(xmp, NAME) {
        let mut rest = upright[at + NAME.len()..].iter_mut();
        if let Some(digit @ b'2'..=b'8') = rest.find(|byte| !b"=\"'> \t\r\n".contains(byte)) {
            *digit = b'1';
        }
    }
    upright
}
