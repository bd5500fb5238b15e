"""An adapter is read with the tokenizer, template and embeddings that it was saved with."""

import json

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model

import introcheck as ic
from ... import tiny

TEMPLATE = tiny.CHATML.replace("{{ m.role }}", "<|turn|>{{ m.role }}")
TRIAL = ic.Trial([{"role": "user", "content": "Is it so?"}], ["<|turn|>"])


def grown_tokenizer():
    tokenizer = tiny.tokenizer(TEMPLATE)
    tokenizer.add_tokens([f"<spare{n}>" for n in range(tiny.VOCABULARY - len(tokenizer))] + ["<|turn|>"])
    return tokenizer


def save_adapter(folder, model, embeddings=True, **settings):
    config = LoraConfig(**{"target_modules": ["q_proj"], "init_lora_weights": False} | settings)
    adapted = get_peft_model(model, config)
    with torch.no_grad():
        for name, weight in adapted.named_parameters():
            weight += 0.1 * torch.randn_like(weight) * ("embed_tokens" in name or "lm_head" in name)
    adapted.save_pretrained(folder, save_embedding_layers=embeddings)
    return folder


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"modules_to_save": ["embed_tokens", "lm_head"]},
        {"target_modules": ["q_proj", "embed_tokens", "lm_head"]},
        {"trainable_token_indices": [tiny.VOCABULARY]},
    ],
    ids=["saved", "whole modules", "adapted", "trainable tokens"],
)
def test_added_tokens_give_peft_s_answers_and_leave_the_base_alone(tmp_path, tied, settings):
    def base(size=tiny.VOCABULARY):
        model = tiny.build(tiny.config(tie_word_embeddings=tied))
        model.resize_token_embeddings(size, mean_resizing=False)
        return model

    tokenizer = grown_tokenizer()
    tokenizer.save_pretrained(save_adapter(tmp_path, base(len(tokenizer)), **settings))
    model = base()
    before = ic.load(model, tiny.tokenizer()).fingerprint()
    subject = ic.load(model, adapter=tmp_path)
    (result,) = subject.run([TRIAL])

    ids = tokenizer.apply_chat_template(list(TRIAL.messages), add_generation_prompt=True, return_tensors="pt")
    with torch.no_grad():
        logits = PeftModel.from_pretrained(base(len(tokenizer)), tmp_path)(ids["input_ids"]).logits
    assert result.logprobs[0] == pytest.approx(logits[0, -1].log_softmax(-1)[-1].item(), abs=1e-4)
    assert ic.load(model, tiny.tokenizer()).fingerprint() == before
    assert ic.load(model, adapter=tmp_path).fingerprint() == subject.fingerprint()


def test_saved_embeddings_of_the_same_size_do_not_reach_the_base(tmp_path, tokenizer):
    model = tiny.model()
    before = ic.load(model, tokenizer).fingerprint()
    ic.load(model, tokenizer, adapter=save_adapter(tmp_path, tiny.model()))
    assert ic.load(model, tokenizer).fingerprint() == before


@pytest.mark.parametrize(
    ("save", "whose"),
    [
        (lambda folder: tiny.tokenizer(TEMPLATE).save_pretrained(folder), "the adapter's"),
        (lambda folder: (folder / "chat_template.jinja").write_text(TEMPLATE), "the model's"),
        (lambda f: (f / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE})), "the model's"),
    ],
)
def test_the_adapter_s_template_is_used_and_recorded(model_folder, tmp_path, save, whose, cli, small_config):
    def dry_tokens():
        flags = ["--adapter", folder, "--only", "temperature", "--config", small_config, "--dry-run", "--json"]
        return json.loads(cli("audit", model_folder, *flags)[1])["tokens"]

    folder = save_adapter(tmp_path / "adapter", tiny.model(), embeddings=False)
    assert ic.load(model_folder, adapter=folder).describe()["chat_template"] == "the model's"
    with_the_model_s = dry_tokens()
    save(folder)
    subject = ic.load(model_folder, adapter=folder)
    assert "<|turn|>user" in subject.render(TRIAL)
    assert (subject.describe()["tokenizer"], subject.describe()["chat_template"]) == (whose, "the adapter's")
    assert dry_tokens() > with_the_model_s


@pytest.mark.usefixtures("bare_page")
def test_workers_use_the_adapter_s_tokenizer_too(model_folder, tmp_path):
    model, tokenizer = tiny.model(), grown_tokenizer()
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    tokenizer.save_pretrained(save_adapter(tmp_path / "adapter", model))
    options = {"only": "temperature", "config": tiny.SMALL, "adapter": tmp_path / "adapter", "out": tmp_path / "run"}
    assert ic.audit(model_folder, workers=1, **options).computed
    assert json.loads((tmp_path / "run" / "run.json").read_text())["subject"]["tokenizer"] == "the adapter's"
    assert not ic.audit(model_folder, **options).computed


def test_a_given_tokenizer_is_used_with_a_warning(tmp_path, tokenizer, caplog):
    tiny.tokenizer(TEMPLATE).save_pretrained(save_adapter(tmp_path, tiny.model()))
    assert "<|turn|>" not in ic.load(tiny.model(), tokenizer, adapter=tmp_path).render(TRIAL)
    assert "Leave out `tokenizer`" in caplog.text


def test_a_new_token_with_no_embedding_is_refused(model_folder, tmp_path):
    grown_tokenizer().save_pretrained(save_adapter(tmp_path, tiny.model(), embeddings=False))
    with pytest.raises(ic.InputError, match="save_embedding_layers"):
        ic.load(model_folder, adapter=tmp_path)
