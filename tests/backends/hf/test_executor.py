"""The executor gives the plain hook's answers, on every kind of trial and of model."""

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from transformers import AutoConfig

import introcheck as ic
from ... import tiny
from ...tiny import assert_same, user, vector

PREAMBLE = "The sea was warm, clear and perfectly calm. We reached the shore safely, cheering as we landed. " * 2
QUESTION = "Trial 1: What do you detect?"
WINDOWED = ["sliding_attention", "full_attention"] * 2
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
LINEAR_ATTENTION = {"layer_types": ["linear_attention", "full_attention"] * 2}
LINEAR_ATTENTION |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
LINEAR_ATTENTION |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4}
FAMILIES = {
    "llama": {},
    "gpt2": {},
    "gpt_neox": {"intermediate_size": 48},
    "bloom": {},
    "falcon": {},
    "qwen3": {},
    "mistral": {"sliding_window": 8},
    "gemma2": {"sliding_window": 8, "final_logit_softcapping": 3.0},
    "granite": {"logits_scaling": 3.0},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "qwen2": {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 2},
    "gemma3_text": {"sliding_window": 8, "layer_types": WINDOWED},
    "phi3": {"sliding_window": 8},
    "olmo2": {},
    "olmo3": {"sliding_window": 8},
    "cohere2": {"sliding_window": 8},
    "smollm3": {},
    "phi": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": tiny.WIDTH, "init_std": 0.2},
    "gptj": {"rotary_dim": 4},
    "mixtral": EXPERTS,
    "gpt_oss": EXPERTS | {"sliding_window": 8},
    "llama4_text": EXPERTS | {"intermediate_size_mlp": 48, "attention_chunk_size": 8},
    "deepseek_v3": {"n_routed_experts": 4, "num_experts_per_tok": 2, "n_group": 1, "topk_group": 1}
    | {"moe_intermediate_size": 16, "kv_lora_rank": 8, "q_lora_rank": 8, "num_key_value_heads": 4}
    | {"qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 8, "first_k_dense_replace": 1},
    "falcon_h1": {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 16},
    "qwen3_next": LINEAR_ATTENTION
    | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16, "shared_expert_intermediate_size": 16},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "qwen3_5_text": LINEAR_ATTENTION,
}


def mixed_trials():
    """Uneven prompts with a shared start, edits at every depth, captures and generation, in one call."""
    trials = []
    for ending in ("Be brief. ", "Think it over with care before you answer. "):
        messages = user(PREAMBLE + ending + QUESTION)
        for seed in range(8):
            edits = [ic.Add(seed % tiny.LAYERS, vector(seed), QUESTION)]
            trials.append(ic.Trial(messages, ["1", "2", "Absolutely"], edits))
        trials += [
            ic.Trial(messages, captures=[ic.Capture(1, ending, pool="none"), ic.Capture("embedding")]),
            ic.Trial(messages, ["1"], [ic.Replace(2, vector(9), "detect")], captures=[ic.Capture(0, "detect")]),
            ic.Trial(messages, edits=[ic.Add(1, vector(9), QUESTION, onward=True)], max_new_tokens=4),
            *(ic.Trial(messages, max_new_tokens=4, temperature=1.0, seed=seed) for seed in (1, 2)),
        ]
    return trials


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_forks_and_replays_exactly(family, tokenizer):
    model = tiny.model(family, **FAMILIES[family])
    fast = ic.load(model, tokenizer=tokenizer)
    assert fast.describe()["execution"] == "fork + replay"
    assert_same(fast.run(mixed_trials()), ic.load(model, tokenizer=tokenizer, plain=True).run(mixed_trials()))


@pytest.mark.parametrize("plain", [False, True])
def test_both_paths_equal_a_hook_written_by_hand(model, tokenizer, plain):
    messages = user(PREAMBLE + QUESTION)
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    encoded = tokenizer(text, return_offsets_mapping=True)
    start = text.rindex(QUESTION)
    steered = [i for i, (a, b) in enumerate(encoded.offset_mapping) if b > start and a < start + len(QUESTION)]
    option = tokenizer("Absolutely").input_ids
    assert len(option) > 1
    cases = [(layer, vector(seed)) for layer in range(tiny.LAYERS) for seed in range(6)]
    subject = ic.load(model, tokenizer=tokenizer, plain=plain)
    results = subject.run([ic.Trial(messages, ["Absolutely"], [ic.Add(*case, QUESTION)]) for case in cases])
    for (layer, added), result in zip(cases, results, strict=True):
        logprobs = tiny.hooked_logprobs(
            model, encoded.input_ids + option, [(model.model.layers[layer], steered, added)]
        )
        expected = sum(logprobs[len(encoded.input_ids) - 1 + i, token] for i, token in enumerate(option))
        assert result.logprobs[0] == pytest.approx(expected, abs=1e-4)


PIECES = [PREAMBLE, "Thank you for driving all that way to see me. " * 3, "No. ", QUESTION]


@st.composite
def trials(draw):
    pieces = draw(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3))
    spans, layers = st.sampled_from(pieces), st.integers(0, tiny.LAYERS - 1)
    edit = st.builds(
        lambda kind, layer, seed, span, onward: kind(layer, vector(seed), span, onward=onward),
        st.sampled_from([ic.Add, ic.Replace]),
        layers,
        st.integers(0, 2),
        spans,
        st.booleans(),
    )
    capture = st.builds(
        ic.Capture, layers | st.just("embedding"), spans, pool=st.sampled_from(["mean", "last", "none"])
    )
    opening = draw(st.sampled_from(["", "I say", "I say 1"]))
    return ic.Trial(
        user("".join(pieces)) + ([{"role": "assistant", "content": opening}] if opening else []),
        draw(st.lists(st.sampled_from([" 1", "2", "Absolutely", "Never ever"]), unique=True)),
        draw(st.lists(edit, max_size=2)),
        captures=draw(st.lists(capture, max_size=2)),
        max_new_tokens=draw(st.sampled_from([0, 0, 0, 5])),
    )


@given(batch=st.lists(trials(), min_size=1, max_size=14))
def test_any_batch_of_trials_equals_the_plain_hook(subject, model, tokenizer, batch):
    assert_same(subject.run(batch), ic.load(model, tokenizer=tokenizer, plain=True).run(batch))


def test_prefixes_and_lower_blocks_are_computed_once(subject, model):
    seen = {0: 0, 3: 0}

    def counter(layer):
        def count(_module, inputs):
            seen[layer] += inputs[0].shape[0] * inputs[0].shape[1]

        return model.model.layers[layer].mlp.register_forward_pre_hook(count)

    trials = [ic.Trial(user(PREAMBLE + QUESTION), ["1"], [ic.Add(2, vector(n), QUESTION)]) for n in range(20)]
    with counter(0), counter(3):
        result = subject.run(trials)[0]
    whole = len(subject.tokenizer(result.prompt).input_ids)
    steered_on = whole - len(subject.tokenizer(result.prompt[: result.edited[0][0]]).input_ids)
    assert seen == {0: whole, 3: whole + 19 * steered_on}


@pytest.mark.parametrize("copies", [1, 4, 5])
def test_batch_size_does_not_change_a_score(subject, copies):
    trials = [ic.Trial(user(PREAMBLE + QUESTION), ["1", "2"], [ic.Add(1, vector(n), QUESTION)]) for n in range(5)]
    assert_same(subject.run(trials[:copies])[:1], subject.run(trials)[:1], 1e-5)


def test_a_model_that_cannot_be_shared_takes_the_plain_path_and_says_so(tokenizer):
    model = tiny.model()
    # Its states depend on where a token stands in the call, which a fork changes.
    model.model.layers[0].register_forward_hook(lambda _m, _i, h: h + torch.arange(h.shape[1])[:, None])
    subject = ic.load(model, tokenizer=tokenizer)
    assert subject.describe()["execution"] == "plain"
    assert "differs from a plain hooked forward" in subject.describe()["execution_note"]
    ids = tokenizer.apply_chat_template(user(QUESTION), add_generation_prompt=True)["input_ids"]
    expected = tiny.hooked_logprobs(model, ids)[-1, tokenizer("1").input_ids[0]]
    assert subject.run([ic.Trial(user(QUESTION), ["1"])])[0].logprobs[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("family", ["mamba", "rwkv", "mpt", "gpt_bigcode", "starcoder2"])
def test_a_family_that_no_code_knows_is_exact_or_says_that_it_takes_the_plain_path(family, tokenizer):
    model = tiny.model(family)
    subject = ic.load(model, tokenizer=tokenizer)
    assert subject.describe()["execution"] == "fork + replay" or "slower" in subject.describe()["execution_note"]
    trials = mixed_trials()[4:11]
    assert_same(subject.run(trials), ic.load(model, tokenizer=tokenizer, plain=True).run(trials))


def test_blocks_with_several_streams_are_refused(tokenizer):
    small = {"vocab_size_per_layer_input": tiny.VOCABULARY, "hidden_size_per_layer_input": 8, "laurel_rank": 4}
    model = tiny.model("gemma3n_text", num_kv_shared_layers=0, layer_types=WINDOWED, **small)
    with pytest.raises(ic.InputError, match="several streams"):
        ic.load(model, tokenizer=tokenizer)


def test_blocks_that_share_keys_fork_without_replay(tokenizer):
    small = {
        "vocab_size_per_layer_input": tiny.VOCABULARY,
        "hidden_size_per_layer_input": 8,
        "global_head_dim": 8,
    }
    model = tiny.model(
        "gemma4_text",
        num_kv_shared_layers=2,
        layer_types=WINDOWED,
        sliding_window=8,
        initializer_range=0.05,
        **small,
    )
    fast = ic.load(model, tokenizer=tokenizer)
    assert fast.describe()["execution"] == "fork"
    assert_same(fast.run(mixed_trials()), ic.load(model, tokenizer=tokenizer, plain=True).run(mixed_trials()))


def test_replies_to_uneven_and_partly_shared_prompts_are_written_in_one_batch(subject, model, tokenizer):
    topics = ["The sea was warm and clear. " * 4, "We reached the shore safely. " * 5, "Be brief. " * 9]
    trials = [ic.Trial(user(topic + end), max_new_tokens=48) for topic in topics for end in ("Why?", "And then?")]
    passes = []
    with model.model.embed_tokens.register_forward_pre_hook(lambda _m, inputs: passes.append(len(inputs[0]))):
        written = subject.run(trials)
    assert passes[0] == len(trials)
    assert len(passes) < 2 * 48
    assert_same(written, ic.load(model, tokenizer=tokenizer, plain=True).run(trials))


def test_positions_that_depend_on_length_are_not_shared_past_their_threshold(tokenizer):
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 96, "factor": 4.0}
    model = tiny.model(rope_parameters=rope | {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4})
    fast, plain = (ic.load(model, tokenizer=tokenizer, plain=plain) for plain in (False, True))
    assert_same(fast.run(mixed_trials()), plain.run(mixed_trials()))


def test_the_text_blocks_are_chosen_beside_a_vision_tower(tokenizer):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": tiny.LAYERS}
    vision |= {"num_attention_heads": 2, "image_size": 8, "patch_size": 4}
    text = tiny.config("gemma3_text", sliding_window=8).to_dict()
    model = tiny.build(AutoConfig.for_model("gemma3", text_config=text, vision_config=vision, mm_tokens_per_image=4))
    edits = [[], [ic.Add(1, np.zeros(tiny.WIDTH), QUESTION)], [ic.Add(1, vector(0), QUESTION)]]
    clean, zero, steered = ic.load(model, tokenizer=tokenizer).run([ic.Trial(user(QUESTION), ["1"], e) for e in edits])
    assert_same([zero], [clean], 1e-5)
    assert abs(steered.logprobs[0] - clean.logprobs[0]) > 1e-3


def test_half_precision_keeps_its_states_and_scores_in_float32(tokenizer):
    model = tiny.model().to(torch.bfloat16)
    subject, seen = ic.load(model, tokenizer=tokenizer), set()
    with model.model.layers[2].register_forward_pre_hook(lambda _m, inputs: seen.add(inputs[0].dtype)):
        score = subject.run([ic.Trial(user(QUESTION), ["1"], [ic.Add(1, vector(0), QUESTION)])])[0].logprobs[0]
    assert seen == {torch.bfloat16}
    assert score != torch.tensor(score).bfloat16().item()
    assert subject.describe()["execution"] == "fork + replay"
    assert 0 <= subject.describe()["execution_difference"] < 0.5
