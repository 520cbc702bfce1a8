"""Monte Carlo trials of a scalar model, in blocks. Each block has its own generator, so threads change nothing."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.kernels.careful import careful_outputs
from symerr.kernels.operations import Numbers, apply_to_arrays
from symerr.kernels.rows import row_kernel
from symerr.kernels.threads import share_out
from symerr.quantities.flatten import Leaf
from symerr.quantities.sampling import Sampler

Progress = Callable[[int, int], None]  # (done, total); it may be called from any thread

_BLOCK_TRIALS = 16_384


class Trials:
    def __init__(self, program: Program, leaves: Sequence[Leaf], seed: int) -> None:
        builder = FoldingBuilder()
        draws = builder.inputs(len(leaves))
        inputs = [
            builder.add("add", builder.const(leaf.value), builder.add("mul", builder.const(leaf.u), draw))
            for leaf, draw in zip(leaves, draws)
        ]
        self._program = builder.finish(draws, builder.inline(program, inputs))
        self._kernel = row_kernel(self._program, (True,) * len(leaves))
        self._sampler, self._seed = Sampler(leaves), seed
        centre = [np.float64(leaf.value) for leaf in leaves]
        try:
            with np.errstate(all="ignore", under="raise"):
                program.run(centre, apply_to_arrays)
            self._underflows = False
        except FloatingPointError:
            self._underflows = True  # so every trial is done with care
        self.remarks = self._sampler.remarks
        self._inputs, self._outputs = len(leaves), len(program.outputs)
        self.block_size = min(_BLOCK_TRIALS, self._kernel.block_rows)

    def _generator(self, block: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self._seed, spawn_key=(block,))))

    def draws(self, block: int) -> Numbers:
        """The (input - value)/u of one block, with a row for each leaf."""
        draws = np.empty((self._inputs, self.block_size))
        self._sampler.fill(self._generator(block), draws)
        return draws

    def run(self, blocks: range, progress: Progress | None = None) -> Numbers:
        """The outputs of these blocks, with a row for each."""
        size, finished = self.block_size, []
        results = np.empty((self._outputs, len(blocks) * size))

        def work(jobs: Iterator[int]) -> None:
            compute, draws = self._kernel.in_numpy(size), np.empty((self._inputs, size))
            for job in jobs:
                self._sampler.fill(self._generator(blocks[job]), draws)
                outcomes = results[:, job * size : (job + 1) * size]
                compute(list(draws), list(outcomes))
                if self._underflows:
                    outcomes[:] = np.nan
                if not np.isfinite(outcomes.sum()):  # an overflow on the way is not a trial outside the domain
                    failed = ~np.isfinite(outcomes).all(axis=0)
                    for row, repaired in zip(outcomes, careful_outputs(self._program, draws[:, failed])):
                        row[failed] = np.where(np.isfinite(row[failed]), row[failed], repaired)
                finished.append(job)
                if progress:
                    progress(len(finished) * size, results.shape[1])

        share_out(len(blocks), work)
        return results

    def first(self, trials: int, progress: Progress | None = None) -> Numbers:
        return self.run(range(-(-trials // self.block_size)), progress)[:, :trials]
