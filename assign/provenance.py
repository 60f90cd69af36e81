"""What a result came from."""

from dataclasses import asdict

from assign.settings import Settings
from refdb import __version__
from refdb.reference import Reference


def provenance(reference: Reference | None, settings: Settings) -> dict[str, object]:
    described = {"name": reference.path.name, "fingerprint": reference.fingerprint()} if reference else None
    return {
        "version": __version__,
        "settings": asdict(settings),
        "seed": settings.seed,
        "reference": described,
    }
