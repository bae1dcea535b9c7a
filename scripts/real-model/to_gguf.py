"""Downloads a SmolLM2 chat model and writes it as unquantized GGUF: to_gguf.py OWNER/NAME DOWNLOAD_FOLDER OUT.gguf

llama.cpp's own converter is not used because it needs PyTorch, which pip installs on Linux with gigabytes of CUDA.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

repo, download_folder, out = sys.argv[1:]
if "SmolLM2" not in repo:
    sys.exit(f"Only SmolLM2 models are converted, not {repo}. Pass a GGUF file of any other with --model.")


def fetch(name):
    return Path(hf_hub_download(repo, name, local_dir=download_folder))


config = json.loads(fetch("config.json").read_bytes())
heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

writer = gguf.GGUFWriter(out, "llama")
writer.add_name(repo)
writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(kv_heads)
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

tokenizer = json.loads(fetch("tokenizer.json").read_bytes())
tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_add_bos_token(False)
gguf.SpecialVocab(fetch("tokenizer_config.json").parent, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, tensor in deserialize(fetch("model.safetensors").read_bytes()):
    assert tensor["dtype"] == "BF16", f"{name} is {tensor['dtype']}"
    # NumPy has no bfloat16, so the weights are moved around as 16-bit integers.
    weights = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
    rotated_heads = {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2])
    if rotated_heads:
        # For rotary embeddings, Transformers pairs the two halves of a head, while llama.cpp pairs neighbouring rows.
        weights = weights.reshape(rotated_heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    gguf_name = names.get_name(name, try_suffixes=(".weight",))
    if weights.ndim == 2:
        writer.add_tensor(gguf_name, weights, raw_dtype=gguf.GGMLQuantizationType.BF16)
    else:
        # llama.cpp needs the norms as float32, and a bfloat16 is the upper half of a float32.
        writer.add_tensor(gguf_name, (weights.astype(np.uint32) << 16).view(np.float32))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
