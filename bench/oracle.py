"""PyTorch, PEFT and Transformers as the oracle for the embedded engine and the renderer.

    python bench/oracle.py fixtures                      rewrites test/fixtures/models
    python bench/oracle.py score MODEL ADAPTER TOKENS    prints the log-probabilities of a JSON list of ids
"""

import json
import shutil
import sys
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

FIXTURES = Path(__file__).parent.parent / "test" / "fixtures"
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
VOCABULARY = 288
STEP = {"learningRate": 0.003, "momentum": 0.9, "weightDecay": 0.1, "maxGradientNorm": 0.5}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}

# Between them: each stored type, tied and untied heads, shards, biases, and heads wider than hidden / heads.
MODELS = {
    "llama": (torch.bfloat16, "1GB", {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}),
    "qwen2": (torch.float16, "30KB", {"tie_word_embeddings": False}),
    "qwen3": (torch.float32, "1GB", {"head_dim": 16, "tie_word_embeddings": True}),
}

TOOLS = [{"type": "function", "function": {"name": "edit", "parameters": {"type": "object", "required": ["line"]}}}]
CALL = {"id": "call_1", "type": "function", "function": {"name": "edit", "arguments": {"line": "let é = 1;"}}}
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Change the line → 日本"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "done", "tool_call_id": "call_1"},
]


def logprobs(model, tokens, targets):
    table = model(torch.tensor([tokens])).logits[0].log_softmax(-1)
    return torch.stack([table[position - 1, tokens[position]] for position in targets])


def loss(model, sequences):
    return -sum(logprobs(model, each["tokens"], each["targets"]) @ torch.tensor(each["weights"]) for each in sequences)


def scores(model, sequences):
    return [logprobs(model, each["tokens"], each["targets"]).tolist() for each in sequences]


def make_tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    template = (FIXTURES / "chat-template.jinja").read_text()
    tokenizer.train_from_iterator([template], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|im_end|>", chat_template=template)


def make_sequences():
    """A shared prefix with branches, a duplicate, and one sequence that shares nothing."""
    ids = lambda count: torch.randint(VOCABULARY, (count,)).tolist()
    prefix, middle = ids(30), ids(9)
    first = prefix + middle + ids(12)
    batch = [first, prefix + middle + ids(7), prefix + ids(60), first, ids(15)]
    targets = [[3, *range(len(tokens) - 10, len(tokens))] for tokens in batch]
    return [
        {"tokens": tokens, "targets": positions, "weights": (torch.randn(len(positions)) / 10).tolist()}
        for tokens, positions in zip(batch, targets)
    ]


def write_fixture(name, dtype, shard_size, settings):
    torch.manual_seed(1)
    folder = FIXTURES / "models" / name
    shutil.rmtree(folder, ignore_errors=True)
    config = AutoConfig.for_model(
        name,
        vocab_size=VOCABULARY,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=1024,
        bos_token_id=None,
        eos_token_id=1,
        **settings,
    )
    model = AutoModelForCausalLM.from_config(config)
    for key, parameter in model.named_parameters():
        parameter.data.normal_(1.0 if "norm" in key else 0.0, 0.2)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard_size)
    tokenizer = make_tokenizer()
    tokenizer.save_pretrained(folder)

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    sequences = make_sequences()
    expected = {"sequences": sequences, "step": STEP, "base": scores(model, sequences)}
    expected["prompt"] = tokenizer.apply_chat_template(MESSAGES, TOOLS, add_generation_prompt=True)["input_ids"]

    model = get_peft_model(model, LoraConfig(r=4, lora_alpha=12, target_modules=PROJECTIONS, init_lora_weights=False))
    model.peft_config["default"].base_model_name_or_path = name
    model.save_pretrained(folder / "adapter", save_embedding_layers=False)
    (folder / "adapter" / "README.md").unlink()
    expected["adapted"] = scores(model, sequences)

    trained = {key.replace(".default", ""): value for key, value in model.named_parameters() if value.requires_grad}
    betas = (STEP["momentum"], 0.95)
    optimiser = torch.optim.AdamW(trained.values(), STEP["learningRate"], betas, weight_decay=STEP["weightDecay"])
    expected["norms"] = []
    for update in range(3):
        optimiser.zero_grad()
        loss(model, sequences).backward()
        if update == 0:
            save_file({key: value.grad for key, value in trained.items()}, folder / "gradient.safetensors")
        expected["norms"].append(torch.nn.utils.clip_grad_norm_(trained.values(), STEP["maxGradientNorm"]).item())
        optimiser.step()
    expected["trained"] = scores(model, sequences)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def score(model_folder, adapter_folder, tokens_json):
    model = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float32)
    tokens = json.loads(tokens_json)
    print(json.dumps(logprobs(PeftModel.from_pretrained(model, adapter_folder), tokens, range(1, len(tokens))).tolist()))


if __name__ == "__main__":
    if sys.argv[1] == "fixtures":
        for name, recipe in MODELS.items():
            write_fixture(name, *recipe)
    else:
        score(*sys.argv[2:])
