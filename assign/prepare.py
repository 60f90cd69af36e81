"""Keep each marker's calibration in the reference, so that it is fitted once for each change."""

from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

from refdb.progress import Progress
from refdb.reference import Reference

if TYPE_CHECKING:
    from assign.calibration.features import Floats
    from assign.library import Library


def prepare(reference: Reference, threads: int | None = None, progress: Progress | None = None) -> None:
    """Calibrate the markers that changed. Without this step each run fits its own, in memory."""
    for marker in reference.markers():
        with reference.snapshot():
            if reference.load_derived(marker, _kind()) is not None:
                continue
            from assign.library import Library

            fingerprint, library = reference.fingerprint(marker), Library.load(reference, marker)
        if library:
            weights = calibration_of(reference, library, threads, progress)
            reference.save_derived(marker, _kind(), {"weights": weights}, fingerprint)


def calibration_of(
    reference: Reference, library: "Library", threads: int | None = None, progress: Progress | None = None
) -> "Floats":
    if stored := reference.load_derived(library.marker, _kind()):
        return stored["weights"]
    from assign.calibration.fit import fit_weights

    return fit_weights(library, threads, progress)


@cache
def _kind() -> str:
    """Weights belong to the networks that they were fitted on."""
    networks = Path(__file__).with_name("calibration") / "builtin.npz"
    return f"calibration/{blake2b(networks.read_bytes(), digest_size=6).hexdigest()}"
