"""Trains `triage.breadth` on triage_labels/breadth.tsv, in which a model rated advisories from their text alone.

python benchmarks/train_breadth.py OSV_ZIP
"""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
from packaging.utils import canonicalize_name

from edge_agent.triage.breadth import BUCKETS, SCALE, USUAL, WEIGHTS_FILE, pieces_of

RATINGS = Path(__file__).with_name("triage_labels") / "breadth.tsv"
PENALTY = 0.3


class Fit:
    """Ridge regression, solved over the advisories, which are fewer than the buckets."""

    def __init__(self, osv_zip):
        ratings = dict(line.split("\t") for line in RATINGS.read_text().splitlines())
        with zipfile.ZipFile(osv_zip) as archive:
            records = [it for it in map(json.loads, map(archive.read, archive.namelist())) if it["id"] in ratings]
        self.ids = [{record["id"], *record.get("aliases", ())} for record in records]
        self.packages = np.array([canonicalize_name(record["affected"][0]["package"]["name"]) for record in records])
        self.targets = np.array([int(ratings[record["id"]]) for record in records]) - USUAL
        self.pieces = [pieces_of(it["details"], name) for it, name in zip(records, self.packages, strict=True)]
        holders = np.bincount(np.concatenate(self.pieces), minlength=BUCKETS)
        self.rarity = np.log(len(records) / np.maximum(holders, 1)) / 3
        used, inputs = np.cumsum(holders > 0) - 1, np.zeros((len(records), np.count_nonzero(holders)), np.float32)
        for row, pieces in zip(inputs, self.pieces, strict=True):
            row[used[pieces]] = self.rarity[pieces] / len(pieces) ** 0.5
        self.inverse = np.linalg.inv(inputs @ inputs.T + PENALTY * np.eye(len(records)))

    def weights(self, left_out=()):
        """As if the advisories with those indexes had not been rated."""
        shares, out = self.inverse @ self.targets, list(left_out)
        shares -= self.inverse[:, out] @ np.linalg.solve(self.inverse[np.ix_(out, out)], shares[out])
        weights = np.zeros(BUCKETS)
        for share, pieces in zip(shares, self.pieces, strict=True):
            weights[pieces] += share / len(pieces) ** 0.5
        return weights * self.rarity**2


if __name__ == "__main__":
    np.savez_compressed(WEIGHTS_FILE, weights=np.round(Fit(sys.argv[1]).weights() * SCALE).astype(np.int16))
