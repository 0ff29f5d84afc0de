"""Writes a `tokenizer.json` into a GGUF header, in the terms that llama.cpp knows."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

from ...errors import BackendError

_LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# llama.cpp has no general pre-tokenizer, only named ones; a wrong name would quietly garble every prompt.
_PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_LLAMA3_SPLIT, "ByteLevel"): "llama-bpe",
}
_PRE_TOKENIZER_OF = {"granite": "refact", "smollm3": "smaug-bpe"}  # the names that llama.cpp gives to these families


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


def write_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    model = tokenizer["model"]
    if model.get("type", "BPE") != "BPE":
        raise BackendError(f"its {model['type']} tokenizer is not supported")
    added = {entry["id"]: entry for entry in tokenizer.get("added_tokens", [])}
    by_id = {number: text for text, number in model["vocab"].items()}
    by_id |= {number: entry["content"] for number, entry in added.items()}
    tokens = [by_id.get(number, f"[PAD{number}]") for number in range(config["vocab_size"])]
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]

    def kind(number: int) -> gguf.TokenType:
        if number in added:
            return gguf.TokenType.CONTROL if added[number].get("special") else gguf.TokenType.USER_DEFINED
        if model.get("byte_fallback") and re.fullmatch("<0x[0-9A-F]{2}>", tokens[number]):
            return gguf.TokenType.BYTE
        return gguf.TokenType.NORMAL if number in by_id else gguf.TokenType.UNUSED

    writer.add_token_list(tokens)
    writer.add_token_types([kind(number) for number in range(len(tokens))])
    if model.get("byte_fallback"):  # SentencePiece, which merges by score instead of by rank
        ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(merges)))}
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
    else:
        writer.add_tokenizer_model("gpt2")
        splitting = _pre_tokenizer(tokenizer.get("pre_tokenizer") or {})
        writer.add_tokenizer_pre(_PRE_TOKENIZER_OF.get(config["model_type"], splitting))
        writer.add_token_merges([" ".join(pair) for pair in merges])
    special = gguf.SpecialVocab(folder, special_token_types=("bos", "eos", "unk"), n_vocab=len(tokens))
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _pre_tokenizer(description: dict[str, Any]) -> str:
    steps = description.get("pretokenizers", [description])
    shape = tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps)
    if shape not in _PRE_TOKENIZERS:
        raise BackendError("its tokenizer splits text in a way that is not supported")
    return _PRE_TOKENIZERS[shape]
