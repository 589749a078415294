"""`regretless fewshot`, with a tiny backbone of random weights."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import ViTConfig, ViTForImageClassification

from regretless.training._fewshot.images import Backbone, read_image

COLOURS = {"red": (200, 40, 40), "<b>blue": (40, 40, 200)}


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "image_size": 8, "patch_size": 4}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = ViTConfig(
            num_hidden_layers=1, num_attention_heads=2, initializer_range=0.2, **sizes
        )
        ViTForImageClassification(config).save_pretrained(folder)
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 8, "width": 8}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder


@pytest.fixture
def folders(tmp_path):
    rng = np.random.default_rng(0)
    for side in ("real", "made"):
        for name, colour in COLOURS.items():
            (tmp_path / side / name).mkdir(parents=True)
            for number in range(6):
                pixels = (colour + rng.integers(-30, 30, (9, 12, 3))).astype(np.uint8)
                Image.fromarray(pixels).save(tmp_path / side / name / f"{number}.png")
    return tmp_path / "real", tmp_path / "made"


def test_the_table_the_files_and_what_was_left_out(cli, folders, backbone, tmp_path):
    real, made = folders
    (real / "red" / "cut.png").write_bytes((real / "red" / "0.png").read_bytes()[:90])
    (real / "red" / ".DS_Store").write_text("litter")
    (made / "red").rename(made / "Red")
    (made / "<b>blue").rename(made / "green")
    files = "--output", tmp_path / "out.csv", "--report", tmp_path / "out.html"
    code, out, _ = cli("fewshot", *folders, "--backbone", backbone, *files)
    assert code == 0
    assert "cut.png was left out" in out
    assert "DS_Store" not in out
    assert 'No synthetic examples of "<b>blue"' in out
    assert 'No real examples of "green"' in out
    assert "undecided whether the synthetic data helped." in out
    assert "On 6 held-out real images" in out
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("real_only,1.0,0.5407")
    page = (tmp_path / "out.html").read_text()
    assert "&lt;b&gt;blue" in page
    assert "<b>blue" not in page


def test_json_with_a_test_folder_that_repeats_training_images(cli, folders, backbone):
    flags = "--test", folders[0], "--shots", 2, "--method", "protoaug_light", "--json"
    answer = json.loads(cli("fewshot", *folders, "--backbone", backbone, *flags)[1])
    assert answer["solution"]["accuracy"] == {"real_only": 1, "pooled": 1, "protoaug_light": 1}
    assert answer["solution"]["n_held_out"] == [4, 4]
    assert answer["certificate"]["kind"] == "none"


def test_a_time_limit_stops_the_embedding(cli, folders, backbone):
    code, out, err = cli("fewshot", *folders, "--backbone", backbone, "--time-limit", 0)
    assert (code, out) == (3, "")
    assert "the time limit came after 0 of the images" in err


def test_a_pooler_that_the_file_lacks_is_not_used(backbone):
    image, rows = Image.new("RGB", (8, 8), "red"), []
    for seed in (1, 2):
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            model = Backbone(str(backbone), "cpu")
        rows.append(model.embed([model.prepare(image)]))
    assert np.array_equal(*rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "not in safetensors"),
        ({"transformers_weights": "adapter_model.bin"}, "not in safetensors"),
        ({"model_type": "own", "auto_map": {"AutoModel": "own.Model"}}, "code of its own"),
        ({"num_hidden_layers": 2}, "its weights lack"),
    ],
)
def test_unusable_backbones(cli, folders, backbone, tmp_path, change, message):
    copy = shutil.copytree(backbone, tmp_path / "copy")
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | (change or {})))
    if change is None:
        (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    code, _, err = cli("fewshot", *folders, "--backbone", copy)
    assert code == 2
    assert message in err


def test_bad_folders_and_flags(cli, folders, backbone):
    real, made = folders
    for arguments, message in [
        ((real / "red", made, "--backbone", backbone), "no subfolder with images"),
        ((real, made / "absent", "--backbone", backbone), "is not a folder"),
        ((real, made, "--backbone", backbone / "absent"), "no such folder"),
        ((real, made, "--backbone", backbone, "--device", "abacus"), "not available"),
        ((real, made, "--backbone", backbone, "--method", "best"), "protoaug_light"),
        ((real, made, "--backbone", backbone, "--shots", 0), "--shots"),
    ]:
        code, _, err = cli("fewshot", *arguments)
        assert code == 2
        assert message in err


def test_images_read_as_a_viewer_shows_them(tmp_path):
    grey = np.array([[0, 100, 255], [255, 50, 0]], dtype=np.uint8)
    image, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=turned)
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey.astype(np.float32) / 255).save(tmp_path / "float.tif")
    Image.fromarray(np.dstack([0 * grey, 255 - grey])).save(tmp_path / "clear.png")
    image.convert("CMYK").save(tmp_path / "print.TIFF")
    image.save(tmp_path / "misnamed.jpg", format="GIF")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_image(path), np.dstack([grey] * 3)), path.name


def test_help_needs_no_torch():
    code = "import sys, regretless.training._fewshot.command; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
