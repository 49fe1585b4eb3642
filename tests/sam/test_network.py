"""Our way of calling SAM's layers, against the way of transformers itself."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch", reason="needs grabseg[sam]")
transformers = pytest.importorskip("transformers", reason="needs grabseg[sam]")

from grabseg.choices import SAM_MODEL  # noqa: E402
from grabseg.segment import sam_model  # noqa: E402
from grabseg.segment.sam_masks import Prompt  # noqa: E402

COFFEE = Path(__file__).parents[2] / "sample_images/coffee.jpg"


@torch.inference_mode()
def test_masks_equal_those_of_transformers():
    picture = np.array(Image.open(COFFEE).resize((1024, 1024)))
    planes = ((picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    plain = transformers.Sam2Model.from_pretrained(sam_model.fetch(SAM_MODEL))
    features = plain.get_image_embeddings(torch.tensor(planes[None], dtype=torch.float32))
    network = sam_model.load(SAM_MODEL)
    embedding = network.encode(picture)

    def check(prompt, **inputs):
        theirs = plain(image_embeddings=features, **inputs)
        masks, expected_iou = network.decode(embedding, prompt)
        logits = theirs.pred_masks[0, 0].numpy()  # The last three of the four masks.
        tolerance = 0.03 if network.dtype == torch.bfloat16 else 0.003
        assert np.abs(masks[1:] - logits).mean() < tolerance * np.abs(logits).mean()
        assert expected_iou[1:] == pytest.approx(theirs.iou_scores[0, 0].numpy(), abs=tolerance)
        return masks[0]

    def pixels(places):
        return torch.tensor(places * 1024 - 0.5, dtype=torch.float32)[None, None]

    corners, points = np.array([[0.12, 0.03], [0.8, 0.97]]), np.array([[0.5, 0.3], [0.45, 0.6]])
    first = check(Prompt(corners), input_boxes=pixels(corners).flatten(2))
    check(Prompt(points=points), input_points=pixels(points))
    check(
        Prompt(corners, points, on_object=False, earlier=first),
        input_boxes=pixels(corners).flatten(2),
        input_points=pixels(points),
        input_labels=torch.zeros((1, 1, 2), dtype=torch.int),
        input_masks=torch.tensor(first)[None, None],
    )
