"""The encoder's network, which gives a vector for each piece of a word. Its weights can be corrected as it loads."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "vocab.txt")

_GRAPH, _INITIALIZER, _FLOATS, _NAME, _RAW = 7, 5, 4, 8, 9  # field numbers in ONNX's format
_MATRIX = re.compile(r"(onnx::MatMul_(\d+))_quantized")


class Network:
    """`folder` holds the `FILES`, each under its last name. `corrections` are added to the matrices, in their order."""

    def __init__(self, folder: Path, corrections: Sequence[Any] = ()) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the chat model needs the cores
        model, vocabulary = (folder / Path(name).name for name in FILES)
        tensors = _corrected(model.read_bytes(), corrections) if corrections else ()
        self._replaced = {name: onnxruntime.OrtValue.ortvalue_from_numpy(values) for name, values in tensors}
        for name, tensor in self._replaced.items():  # the session only borrows them
            options.add_initializer(name, tensor)
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._ids = {piece: number for number, piece in enumerate(vocabulary.read_text("utf-8").split("\n"))}

    def vectors(self, text: str, most_pieces: int) -> Any:
        """One text at a time: in a batch, quantisation makes each vector depend on the other texts."""
        import numpy as np

        ids = np.array([self.ids_of(text, most_pieces)], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, inputs)[0][0]

    def ids_of(self, text: str, most_pieces: int) -> list[int]:
        return [self._ids[piece] for piece in ("[CLS]", *islice(self._word_pieces(text), most_pieces), "[SEP]")]

    def _word_pieces(self, text: str) -> Iterator[str]:
        """BERT's tokens: each word, without case or accents, as the longest known pieces."""
        plain = "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
        for word in re.findall(r"[^\W_\u3400-\u9fff]{1,100}|\S", plain):
            mark = ""
            while size := next((n for n in range(len(word), 0, -1) if mark + word[:n] in self._ids), 0):
                yield mark + word[:size]
                mark, word = "##", word[size:]
            if word:
                yield "[UNK]"


def _corrected(model: bytes, corrections: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """The tensors to replace, by name. A matrix is stored as bytes, with a scale for each column."""
    import numpy as np

    stored = [dict(_fields(value)) for field, value in _fields(dict(_fields(model))[_GRAPH]) if field == _INITIALIZER]
    tensors = {tensor[_NAME].decode(): tensor for tensor in stored}
    matrices = sorted(filter(None, map(_MATRIX.fullmatch, tensors)), key=lambda name: int(name[2]))
    for name, correction in zip(matrices, corrections, strict=True):
        steps = np.frombuffer(tensors[name[0]][_RAW], np.int8).reshape(correction.shape)
        weights = steps * np.frombuffer(tensors[f"{name[1]}_scale"][_FLOATS], "<f4") + correction
        scales = np.abs(weights).max(axis=0) / steps.max()  # a wider range overflows on processors with only AVX2
        yield name[0], np.rint(weights / scales).astype(np.int8)
        yield f"{name[1]}_scale", scales


def _fields(message: bytes) -> list[tuple[int, Any]]:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    return [(field.field_number, field.data) for field in UnknownFieldSet(Empty.FromString(message))]
