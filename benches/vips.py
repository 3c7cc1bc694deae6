"""What libvips makes of a file, for the benchmarks that have it as their peer."""
import pyvips

pyvips.cache_set_max(0)


def is_heic(file: bytes) -> bool:
    return file[4:12] == b"ftypheic"


def thumbnail(file: bytes, width: int, is_animated: bool, size: str) -> pyvips.Image:
    if is_heic(file):
        import pillow_heif

        heif = pillow_heif.open_heif(file)
        whole = pyvips.Image.new_from_memory(heif.data, *heif.size, len(heif.mode), "uchar")
        return whole.thumbnail_image(width, height=1 << 20, size=size)
    return pyvips.Image.thumbnail_buffer(file, width, height=1 << 20, size=size, option_string="n=-1" * is_animated)


def convert(kind: str, file: bytes, width: int, quality: int | None = None, enlarges: bool = True) -> bytes:
    """A GIF stays animated unless it becomes an AVIF. A kind of `read` is a JPEG."""
    is_animated = file.startswith(b"GIF") and kind != "avif"
    small = thumbnail(file, width, is_animated, "both" if enlarges else "down")
    if kind in ("read", "jpeg"):
        return bytes(small.jpegsave_buffer(Q=quality or 80, keep="none"))
    if kind == "png":
        return bytes(small.pngsave_buffer(keep="none"))
    if kind == "avif":
        # This effort is libaom's speed 8.
        return bytes(small.heifsave_buffer(Q=quality or 55, compression="av1", effort=1, bitdepth=8, keep="none"))
    return bytes(small.webpsave_buffer(Q=quality or (75 if is_animated else 80), keep="none"))
