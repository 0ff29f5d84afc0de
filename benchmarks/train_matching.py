"""Tunes the encoder to match a request's words with a passage's, and writes the weights of `finding.matching`.

python benchmarks/train_matching.py

It needs torch, transformers and Python 3.11. Each row of finding/matching/requests.tsv gives a release, a passage's
path and first line, and model-written requests that this passage decides. No other benchmark uses those releases.
Afterwards, fit the weights of finding.py, line_ranking.py and table_choice.py again, in that order.
"""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import tomllib
import torch
from torch.nn import functional
from transformers import AutoModel

from edge_agent.backends.models.small_files import folder_with
from edge_agent.evals.releases import unpacked
from edge_agent.evals.tasks import Release
from edge_agent.finding.matching import MOST_ASKED, MOST_READ, WEIGHTS_FILE, as_read
from edge_agent.finding.network import FILES, REPOSITORY, Network
from edge_agent.finding.words import as_prose
from edge_agent.guidance.readable import Readable
from edge_agent.tools.workspace import Workspace

DATA = Path(__file__).with_name("finding") / "matching"
ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"  # the same network before quantisation
RANK, NARROW_WIDTH, SHARPNESS = 16, 128, 40
EPOCHS, RATE, WARM_UP = 1, 2.5e-3, 15


class Corrected(torch.nn.Module):
    """A fixed matrix with a learned correction of low rank."""

    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed.bfloat16()
        self.down = torch.nn.Parameter(torch.randn(fixed.in_features, RANK) / fixed.in_features**0.5)
        self.up = torch.nn.Parameter(torch.zeros(RANK, fixed.out_features))

    def forward(self, values):
        return self.fixed(values) + values @ self.down @ self.up


def projects():
    """For each, its passages and its requests as ids, and the passage of each request."""
    network, rows = Network(folder_with(REPOSITORY, FILES, print)), defaultdict(list)
    for name, *row in (line.split("\t") for line in (DATA / "requests.tsv").read_text("utf-8").splitlines()):
        rows[name].append(row)
    for name, release in tomllib.loads((DATA / "releases.toml").read_text()).items():
        files, passages, asked, right = Readable(Workspace(unpacked(Release(**release)))), [], [], []
        for path, line, *requests in rows[name]:
            passage = next(p for p in files.text(path).passages([]) if int(line) - 1 in p.lines)
            asked += [network.ids_of(as_prose(request), MOST_ASKED) for request in requests]
            right += [len(passages)] * len(requests)
            passages.append(network.ids_of(as_read(path, passage.content), MOST_READ))
        yield passages, asked, torch.tensor(right)


def encoded(model, texts, batch):
    """Their vectors, padded, and which of those are real. Texts of like length are run together."""
    vectors = {}
    for places in torch.tensor([len(ids) for ids in texts]).argsort().split(batch):
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(texts[at]) for at in places], batch_first=True)
        ids = functional.pad(ids, (0, -ids.shape[1] % 8))
        with torch.autocast("cpu", torch.bfloat16):
            vectors |= zip(places.tolist(), model(ids, attention_mask=ids > 0).last_hidden_state, strict=True)
    padded = torch.nn.utils.rnn.pad_sequence([vectors[at][: len(ids)] for at, ids in enumerate(texts)], True).float()
    return padded, padded.any(dim=-1)


def loss_of(model, narrowing, telling, passages, asked, right):
    """Each request must pick its passage among those of its project."""
    (read, is_read), (words, is_asked) = encoded(model, passages, 11), encoded(model, asked, 32)
    weights = (words @ telling + (words**2).sum(dim=-1).clamp(min=1e-6).log()).masked_fill(~is_asked, -1e4).softmax(1)
    read, words = (functional.normalize(vectors @ narrowing, dim=-1) for vectors in (read, words[is_asked]))
    best = (torch.einsum("wd,ptd->wpt", words, read) - 2 * ~is_read).max(dim=-1).values
    scores = torch.zeros(len(asked), len(passages)).index_add(
        0, is_asked.nonzero()[:, 0], best * weights[is_asked, None]
    )
    return functional.cross_entropy(SHARPNESS * scores, right)


def main_directions(model, data):
    with torch.no_grad():
        samples = (encoded(model, texts, 16) for passages, asked, _ in data[:6] for texts in (passages, asked))
        vectors = functional.normalize(torch.cat([vectors[is_real] for vectors, is_real in samples]))
    return torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -NARROW_WIDTH:].contiguous()


def main():
    torch.manual_seed(0)
    draw, data = random.Random(0), list(projects())
    draw.shuffle(data)
    model = AutoModel.from_pretrained(ORIGINAL).requires_grad_(False).eval()
    for parent in list(model.encoder.modules()):
        for name, child in list(parent.named_children()):
            setattr(parent, name, Corrected(child) if isinstance(child, torch.nn.Linear) else child)
    head = {"narrowing": main_directions(model, data), "telling": torch.zeros(model.config.hidden_size)}
    matrices = [module for module in model.modules() if isinstance(module, Corrected)]
    learned = {f"{part}{at}": getattr(matrix, part) for at, matrix in enumerate(matrices) for part in ("down", "up")}
    groups = [{"params": learned.values()}, {"params": [w.requires_grad_() for w in head.values()], "lr": RATE / 5}]
    optimiser, steps = torch.optim.AdamW(groups, RATE), [p for _ in range(EPOCHS) for p in draw.sample(data, len(data))]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: min((at + 1) / WARM_UP, 1 - at / len(steps)))
    for at, project in enumerate(steps):
        (loss := loss_of(model, *head.values(), *project)).backward()
        torch.nn.utils.clip_grad_norm_([*learned.values(), *head.values()], 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        print(f"{at + 1} of {len(steps)}: loss {loss.item():.2f}", flush=True)
    stored = {name: weights.detach().numpy().astype(np.float16) for name, weights in (learned | head).items()}
    np.savez_compressed(WEIGHTS_FILE, **stored)


if __name__ == "__main__":
    main()
