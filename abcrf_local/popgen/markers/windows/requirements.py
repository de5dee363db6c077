"""What windows of a genome need of a config, and what they cannot be combined with."""

from abcrf_local.popgen.markers.sequence.options import SequenceOptions
from abcrf_local.popgen.setup import Setup


def check_windows(study: Setup) -> None:
    setups = study.of_sets()
    windows = [each for each in setups if each.options.in_windows]
    for setup in windows:
        _check_set(setup)
    for setup in (each for each in setups if not each.options.in_windows):
        for key in ("mask", "recombination_map"):
            if getattr(setup.options.data, key):
                cause = "only `sequence` markers use it; remove it, or move it into their set"
                raise setup.fault(f"data.{key}", cause)
    if windows and study.options.among_loci and study.options.generations != "continuous":
        raise study.fault(
            "among_loci",
            "windows share their recent pedigree, in which loci cannot differ; remove it or, if "
            "the populations are large and their recent past does not matter, write "
            "`generations: continuous`",
        )


def _check_set(setup: Setup) -> None:
    rate, key = setup.markers(SequenceOptions).recombination_rate, "markers.recombination_rate"
    if not setup.inheritances[0].nuclear:
        raise setup.fault("markers.inheritance", "windows of a genome are autosomal; remove this")
    if not setup.options.data.recombination_map:
        if not rate.mean:
            cause = "windows of a genome need one; give it here, or a `data.recombination_map`"
            raise setup.fault(key, cause)
    elif rate.shape is not None or (rate.mean and not isinstance(rate.mean, str)):
        cause = "the map gives the rates; remove this or, to rescale the map, name a parameter"
        raise setup.fault(key, cause)
