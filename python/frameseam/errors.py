"""The exceptions and the warnings, by kind. `frameseam` has them all too."""


class FrameseamError(Exception):
    """Why a job failed. It prints as one line that names the cause."""


class BadInputError(FrameseamError, ValueError):
    """The source is not a picture, or is damaged beyond use."""


class BadOptionsError(FrameseamError, ValueError):
    """The options are wrong in themselves, or for this source or format."""


class CannotFitError(BadOptionsError):
    """The output cannot be made as small as `max_bytes`."""


class LimitError(FrameseamError):
    """The job exceeds a limit, such as `max_frame_pixels`."""


class TimedOutError(FrameseamError, TimeoutError):
    """The job ran past its `timeout`."""


class OutOfMemoryError(FrameseamError, MemoryError):
    """The job does not fit a budget of memory, or the GPU is full. Later jobs may succeed."""


class DeviceError(FrameseamError):
    """A call to the GPU's driver failed. Later jobs may succeed."""


class NoDeviceError(DeviceError):
    """A GPU was asked for, and CUDA cannot start."""


class DeviceLostError(DeviceError):
    """CUDA is broken for the rest of this process's life."""


class IoError(FrameseamError, OSError):
    """A file could not be read or written, or the system could not give what the job needs."""


class NotFoundError(IoError, FileNotFoundError):
    """There is no such file."""


class InternalError(FrameseamError):
    """A bug, in frameseam or in a codec."""


class FrameseamWarning(UserWarning):
    """Something went less than perfectly in a job that still gave a result."""


class DamagedWarning(FrameseamWarning):
    """Part of the source could not be decoded. `strict=True` makes this an error."""


class ColorsReducedWarning(FrameseamWarning):
    """A frame has more colours than GIF can hold."""


class ProtectionCrossedWarning(FrameseamWarning):
    """A protected area could not be kept as it is."""


class EmptyMaskWarning(FrameseamWarning):
    """A mask marks no pixel."""


class IgnoredWarning(FrameseamWarning):
    """Something in the source or the options had no effect."""


class GpuFailedWarning(FrameseamWarning):
    """The GPU was full or out of order, so the job ran on the CPU."""


class SubjectDamagedWarning(FrameseamWarning):
    """The resize cut or distorted a face or the main subject."""


class FramesDroppedWarning(FrameseamWarning):
    """Frames came quicker than the format can show them, so some were left out."""


class QualityReducedWarning(FrameseamWarning):
    """Quality, colours or frames were given up to fit `max_bytes`."""


class SkippedWarning(FrameseamWarning):
    """A source of `load_clips` failed, so its clip is all zeros. The result's `errors` has the exception."""
