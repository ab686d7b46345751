# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "gguf>=0.19,<1",
#   "huggingface-hub>=1",
#   "ml-dtypes>=0.5",
#   "safetensors>=0.6",
#   "xllamacpp>=2026.10",
# ]
# ///
"""Serves a very small real model on loopback with llama.cpp, on one thread.

Run it with `uv run --script`. It prints its address, and stops when its input ends.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches numpy the type of the weights.
import xllamacpp
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert(source: Path, target: Path) -> None:
    """Its makers publish safetensors, and llama.cpp's own converter would need PyTorch."""
    config = json.loads((source / "config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(source / "model.safetensors").items():
        weights = stored.astype("float16" if stored.ndim == 2 else "float32")
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions, where the original pairs a head's halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def main() -> None:
    source = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    with tempfile.TemporaryDirectory() as folder:
        convert(source, converted := Path(folder) / "model.gguf")
        params = xllamacpp.CommonParams()
        params.model.path = str(converted)
        params.hostnames = ["127.0.0.1"]
        params.n_parallel = params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
        params.verbosity = 1  # Errors only.
        server = xllamacpp.Server(params)
        print(f"{server.listening_address}/v1", flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
