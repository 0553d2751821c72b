import asyncio
import os
import subprocess
import sys

import numpy as np
import pytest

from helpkin.adapters.embeddings import load_embedder
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.ports.errors import UnavailableError
from tests.standins.site import NEVER, serve_site

MODEL = KnowledgeRules().model


async def test_the_model_knows_a_paraphrase_and_survives_any_text():
    embedder = await load_embedder(MODEL)

    refund, same, other, *odd = embedder.embed(["a refund", "my money back", "the printer", "", "\ud83d", "x " * 9000])

    assert refund @ same > refund @ other + 0.2
    assert np.allclose(np.linalg.norm(odd, axis=1), 1)
    assert np.array_equal(embedder.embed(["a refund"])[0], refund)


async def test_a_folder_that_lacks_the_model_says_what_is_missing(tmp_path):
    (tmp_path / "model").mkdir()

    with pytest.raises(UnavailableError, match=r"has no tokenizer\.json and no onnx/model_quantized\.onnx"):
        await load_embedder("model", tmp_path)


async def test_a_download_that_hangs_does_not_hold_the_exit(tmp_path):
    program = f"""if True:
        import asyncio, sys
        from helpkin.adapters.embeddings import load_embedder
        async def main():
            loading = asyncio.create_task(load_embedder({MODEL!r}))
            await asyncio.to_thread(sys.stdin.read)
            assert not loading.done()
        asyncio.run(main())"""
    async with serve_site() as hub:
        hub.otherwise = NEVER
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "600", "PATH": os.defpath}
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdin=subprocess.PIPE, env=env)
        try:
            async with asyncio.timeout(60):
                await hub.first_asked.wait()
                await process.communicate(b"stop")
        finally:
            if process.returncode is None:
                process.kill()

    assert process.returncode == 0
