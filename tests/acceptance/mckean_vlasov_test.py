"""The Picard networks on an equation whose solution is known."""

import math
import statistics
import unittest
from fractions import Fraction

from pipeline import PipelineTest

# With this drift X(1) is normal, from any start.
PROBLEM = """
net drift: 2 -> 1 = affine([[-1/2, 1/4]], [0.1]) @ identity(2)
net payoff(positive: bool) = if positive then relu(1) else identity(1)
net estimate(n: nat, positive: bool, seed: nat)
  requires n >= 1
  = mckean_vlasov(drift, payoff(positive), 1, n, n, n^n, seed)
net estimates(n: nat, positive: bool, seeds: nat)
  requires n >= 1, seeds >= 1
  = merge(estimate(n, positive, seed) for seed in 1..seeds)
"""
START = 0.5
SOLUTION = statistics.NormalDist(
    START * math.exp(-1 / 4) + 0.4 * (1 - math.exp(-1 / 4)), math.sqrt(1 - math.exp(-1))
)
MEAN = SOLUTION.mean
POSITIVE_PART = MEAN * (1 - SOLUTION.cdf(0)) + SOLUTION.variance * SOLUTION.pdf(0)

# By level: the seeds to try, and the recursion's RMS errors for the two payoffs.
LEVELS = {1: (400, 1.00, 0.78), 2: (300, 0.446, 0.332), 3: (50, 0.155, 0.120)}


class McKeanVlasovTest(PipelineTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("problem.nn", PROBLEM)

    def test_error_over_seeds(self) -> None:
        for n, (seeds, *errors) in LEVELS.items():
            payoffs = zip(("false", "true"), (MEAN, POSITIVE_PART), errors, strict=True)
            for positive, truth, expected in payoffs:
                with self.subTest(n=n, positive=positive):
                    bindings = f"-Dn={n}", f"-Dpositive={positive}", f"-Dseeds={seeds}"
                    (values,) = self.run_on([[Fraction(START)]], "problem.nn:estimates", *bindings)
                    error = math.sqrt(statistics.fmean((v - truth) ** 2 for v in values))
                    # Three and a half standard errors of an RMS over normal samples.
                    self.assertAlmostEqual(error / expected, 1, delta=3.5 / math.sqrt(2 * seeds))

    def object_for(self, seed: int) -> bytes:
        bindings = "-Dn=3", "-Dpositive=true", f"-Dseed={seed}"
        self.nnc("build", "problem.nn:estimate", *bindings, "-o", "estimate.o")
        return self.files()["estimate.o"]

    def test_the_seed_decides_the_object(self) -> None:
        first = self.object_for(7)
        self.assertNotEqual(self.object_for(8), first)
        self.assertEqual(self.object_for(7), first)


if __name__ == "__main__":
    unittest.main()
