"""A VCF whose records wait in a temporary file, so that memory does not grow with the genome."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.readers.stretches import MAX_POSITION, POSITION_BITS
from abcrf_local.popgen.readers.vcf import Records, Vcf, VcfSites, join

SAMPLED_CALLS, SAMPLED_SITES = 2**23, 2**14  # it keeps no more than the larger of these


class SpooledVcf(Vcf):
    """`read` returns evenly spaced sites: enough to screen individuals and to copy gaps from."""

    def __init__(self, path: Path, spool: IO[bytes]) -> None:
        super().__init__(path)
        self._spool, self._n_blocks = spool, 0
        self._starts = [0]  # places that cut the SNPs into parts of about a block
        self._shares_places = False

    def gather(self, parts: Iterable[Records]) -> Records:
        sample: list[Records] = []
        stride, n_snps, n_sampled, last = 1, 0, 0, -1
        for part in parts:
            self._require_order(np.append(last, part.places))
            last = part.places.max(initial=last)
            self._starts.append(last + 1)
            self._write(part._replace(depths=part.depths[:0]))
            sample.append(part.rows(np.arange(-n_snps % stride, len(part.places), stride)))
            n_snps += len(part.places)
            n_sampled += len(sample[-1].places)
            if n_sampled > max(SAMPLED_CALLS // part.calls.shape[1], SAMPLED_SITES):
                sample, stride = [join(sample).rows(np.arange(0, n_sampled, 2))], 2 * stride
                n_sampled = len(sample[0].places)
        return join(sample)

    def all_places(self, gathered: VcfSites) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self._shares_places or self._counter.may_list_all_sites:
            for sites in map(self.sites, self.between(pairwise(self._starts))):
                yield sites.places, sites.split

    def _require_order(self, places: np.ndarray) -> None:
        self._shares_places |= not np.diff(places).all()
        for place in places[1:][np.diff(places) < 0][:1].tolist():
            where = f"{list(self.contigs)[place >> POSITION_BITS]}:{(place & MAX_POSITION) + 1}"
            raise InputError(
                f"{self.path}: {where} is out of order, and windows need each contig's records "
                "together and by position; sort the file, as with `bcftools sort`"
            )

    def _write(self, part: Records) -> None:
        try:
            for values in part:
                np.save(self._spool, values)
        except OSError as error:
            raise InputError(
                f"{self.path}: its calls do not fit in the temporary folder ({error}); name a "
                "larger one in the variable TMPDIR"
            ) from None
        self._n_blocks += 1

    def between(self, bounds: Iterable[tuple[int, int]]) -> Iterator[Records]:
        """For each pair of places in turn, the records from the first up to the second."""
        self._spool.seek(0)
        blocks = (
            Records._make(np.load(self._spool) for _ in Records._fields)
            for _ in range(self._n_blocks)
        )
        block = next(blocks)
        for start, end in bounds:
            parts = [block.between(start, end)]
            while block.places.max(initial=0) < end and (following := next(blocks, None)):
                block = following
                parts.append(block.between(start, end))
            yield join(parts)
