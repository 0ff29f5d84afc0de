"""Converts the safetensors of Llama and its close relatives to a Q4_0 GGUF file, one tensor at a time."""

import json
import math
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray

from ...errors import BackendError
from .vocabulary import read_json, write_vocabulary

_ARCHITECTURES = ("llama", "granite", "smollm3")  # Transformers and llama.cpp agree on these names
_STORAGE = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_BLOCK = 32  # weights that share one scale
_CHUNK = 1 << 18  # weights quantised at once: small enough for the processor's cache
_LONGEST_HEADER = 100_000_000  # the safetensors format's own limit


@dataclass(frozen=True)
class _Tensor:
    name: str  # as GGUF has it
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def target(self) -> Format:
        if len(self.shape) == 1:
            return Format.F32
        if self.shape[-1] % _BLOCK:
            return Format.F16
        return Format.Q8_0 if self.name in ("token_embd.weight", "output.weight") else Format.Q4_0


def read_config(folder: Path) -> dict[str, Any]:
    """Refuses what `convert` would get wrong. It needs only `config.json`, so it can run before a download."""
    try:
        config = read_json(folder / "config.json")
    except (ValueError, TypeError) as error:
        raise BackendError(f"Cannot convert this model: its config.json is not a JSON object ({error}).") from None
    scaling = _scaling(config)
    if config.get("model_type") not in _ARCHITECTURES:
        reason = f"its architecture is {config.get('model_type')!r}, which is not one of {', '.join(_ARCHITECTURES)}"
    elif config.get("no_rope_layer_interval", 4) != 4:
        reason = "llama.cpp leaves positions out of every fourth layer, and this model of others"
    elif config.get("hidden_act", "silu") != "silu":
        reason = f"its activation is {config['hidden_act']!r}, not 'silu'"
    elif config.get("quantization_config"):
        reason = "its weights are already quantised"
    elif scaling not in ("default", "linear", "llama3"):
        reason = f"its {scaling!r} position scaling is not supported"
    else:
        return config
    raise BackendError(f"Cannot convert this model: {reason}. Use a GGUF build of it, as repo:quant.")


def convert(folder: Path, target: Path, progress: Callable[[int, int], None] | None = None) -> None:
    """`target` appears whole or not at all. `progress` takes the weights done and their total."""
    partial = target.with_name(target.name + ".partial")
    try:
        config = read_config(folder)
        writer = gguf.GGUFWriter(partial, config["model_type"])
        try:
            _write(writer, folder, config, progress)
        except BackendError as error:
            raise BackendError(f"Cannot convert {folder}: {error}. Use a GGUF build of it, as repo:quant.") from None
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        raise BackendError(f"Cannot convert {folder}: {error}.") from None
    except (AttributeError, KeyError, TypeError, ValueError, struct.error) as error:
        raise BackendError(f"Cannot convert {folder}: a file is damaged ({error!r}). Fetch it again.") from None
    finally:
        partial.unlink(missing_ok=True)


def _write(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], progress: Callable[[int, int], None] | None
) -> None:
    tensors = list(_tensors(folder, config))
    if not tensors:
        raise BackendError("it holds no .safetensors weights")
    _write_settings(writer, config)
    write_vocabulary(writer, folder, config)
    extra = {"rope_freqs.weight": _llama3_factors(config)} if _scaling(config) == "llama3" else {}
    for name, values in extra.items():
        writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.target))
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, tensor.target)
    done, total = 0, sum(math.prod(tensor.shape) for tensor in tensors)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for values in extra.values():
            writer.write_tensor_data(values)
        for tensor in tensors:
            writer.write_tensor_data(_quantised(tensor, config))
            done += math.prod(tensor.shape)
            if progress:
                progress(done, total)
    finally:
        writer.close()


def _tensors(folder: Path, config: dict[str, Any]) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for file in sorted(folder.glob("model*.safetensors")):
        with file.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            header = json.loads(stream.read(min(length, _LONGEST_HEADER)))
        for source, entry in header.items():
            if source == "__metadata__" or source.endswith(".inv_freq"):
                continue
            name = names.get_name(source, try_suffixes=(".weight", ".bias"))
            if name is None or entry["dtype"] not in _STORAGE:
                raise BackendError(f"its {entry['dtype']} tensor {source} is not supported")
            yield _Tensor(name, file, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))


def _quantised(tensor: _Tensor, config: dict[str, Any]) -> NDArray[Any]:
    stored = np.fromfile(tensor.file, _STORAGE[tensor.dtype], math.prod(tensor.shape), offset=tensor.offset)
    stored = stored.reshape(tensor.shape)
    if ".attn_q." in tensor.name or ".attn_k." in tensor.name:
        # Transformers rotates a head's two halves against each other; llama.cpp rotates neighbouring rows.
        halves = stored.reshape(-1, 2, _head_size(config) // 2, *tensor.shape[1:])
        stored = halves.swapaxes(1, 2).reshape(tensor.shape)
    pieces = []
    for rows in np.array_split(stored, min(len(stored), stored.size // _CHUNK + 1)):
        values = (rows.astype(np.uint32) << 16).view(np.float32) if tensor.dtype == "BF16" else rows.astype(np.float32)
        pieces.append(gguf.quantize(values, tensor.target))
    return np.concatenate(pieces)


def _write_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    if _scaling(config) == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(_rope(config)["factor"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    given = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10_000.0), **given}


def _scaling(config: dict[str, Any]) -> str:
    rope = _rope(config)
    return str(rope.get("rope_type") or rope.get("type") or "default")


def _llama3_factors(config: dict[str, Any]) -> NDArray[np.float32]:
    """By how much each rotation is slowed: not at all for short waves, fully for long ones, blended between."""
    rope, size = _rope(config), _head_size(config)
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    kept = np.clip((turns - rope["low_freq_factor"]) / (rope["high_freq_factor"] - rope["low_freq_factor"]), 0, 1)
    return np.asarray(1 / ((1 - kept) / rope["factor"] + kept), np.float32)
