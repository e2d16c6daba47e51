"""Download a Llama-style chat model and write it as the 8-bit GGUF file that Ollama serves.

Usage: convert_model.py HUB_NAME OUTPUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import huggingface_hub
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the weights are stored in)
import numpy
import safetensors


def describe_model(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave_rotary_halves(weights: numpy.ndarray, heads: int) -> numpy.ndarray:
    """The hub stores each head's rotary pairs as two halves; GGUF wants them adjacent."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safetensors.safe_open(folder / "model.safetensors", "numpy") as stored:
        for name in stored.keys():  # noqa: SIM118  (not a dict)
            weights = stored.get_tensor(name).astype(numpy.float32)
            if (layer := name.split(".")[-2]) in heads:
                weights = interleave_rotary_halves(weights, heads[layer])
            kinds = gguf.GGMLQuantizationType
            kind = kinds.Q8_0 if weights.ndim == 2 else kinds.F32
            target = names.get_name(name, try_suffixes=[".weight"])
            writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)


def main(hub_name: str, output: str) -> None:
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(huggingface_hub.hf_hub_download(hub_name, name)).parent
    config = json.loads((folder / "config.json").read_bytes())
    unfinished = Path(f"{output}.part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
