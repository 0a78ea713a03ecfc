"""A trained model that any clone can fetch: MiniLM, from huggingface.co."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_matches, compile_model, oracle, run_artifact, run_oracle

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # it is read at the import
import huggingface_hub
from huggingface_hub.errors import LocalEntryNotFoundError

SENTENCES = ["a car drives down the road", "the truck moves along a highway", "she baked bread this cold morning"]


def fetched(name):
    try:
        return Path(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name, token=False))
    except LocalEntryNotFoundError:
        pytest.skip("huggingface.co is out of reach, and the model is not in its client's cache")


def test_sentences_of_like_meaning_lie_together(tmp_path):
    model, vocabulary = fetched("onnx/model.onnx"), fetched("vocab.txt").read_text().splitlines()
    ids = np.int64([[vocabulary.index(word) for word in f"[CLS] {sentence} [SEP]".split()] for sentence in SENTENCES])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    outputs = run_artifact(compile_model(model, tmp_path, *(f"--shape={name}=3x8" for name in inputs)), inputs)
    assert_matches(outputs, run_oracle(oracle(model), inputs))

    meanings = outputs["last_hidden_state"].mean(axis=1)
    car, truck, bread = meanings / np.linalg.norm(meanings, axis=1, keepdims=True)
    assert car @ truck > car @ bread + 0.2
