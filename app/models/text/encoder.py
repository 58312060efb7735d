"""A pretrained sentence encoder, run by ONNX Runtime. It needs the `embeddings` extra."""

from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from app.data.arrays import Floats
from app.errors import ConfigurationError

_MAX_TOKENS = 128  # what the usual small encoders were trained on; the time grows at least in proportion


class TextEncoder:
    """`name` is a folder or a Hugging Face repository that holds tokenizer.json and onnx/model.onnx."""

    def __init__(self, name: str, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the server needs the cores
        try:
            self._tokenizer = Tokenizer.from_file(_file(name, "tokenizer.json")).compile()
            self._session = onnxruntime.InferenceSession(
                _file(name, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # the three libraries' errors have no other common base
            cause = str(error).partition("\n")[0]
            raise ConfigurationError(
                f"NEXTPICK_TEXT_MODEL: cannot load tokenizer.json and onnx/model.onnx of {name}: {cause}"
            ) from None
        self._inputs = [each.name for each in self._session.get_inputs()]

    def encode(self, text: str) -> Floats:
        """Return the mean of the text's token vectors, or the model's own summary if it gives one first."""
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [output], *_ = self._session.run(None, {name: inputs[name] for name in self._inputs})
        return np.asarray(np.atleast_2d(output).mean(axis=0), np.float32)


def _file(name: str, file: str) -> str:
    if not Path(name).is_dir():
        return str(hf_hub_download(name, file))
    flat = Path(name, Path(file).name)  # as an export leaves it
    return str(flat if flat.exists() else Path(name, file))
