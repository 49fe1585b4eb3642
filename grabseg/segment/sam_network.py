"""Running SAM 2 (Ravi et al. 2024): a picture is encoded once, and each prompt decoded from that.

The layers are those of transformers. They are called from here, because the encoder is much
quicker on a CPU when its work fits in the cache, and because we want all four masks of a prompt.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, interpolate
from transformers import AttentionInterface, Sam2Model

from grabseg.segment.sam_masks import Prompt

_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
"""The colour statistics of ImageNet, by which SAM expects its input to be normalised."""

_STRIP_TOKENS, _QUERY_CHUNK = 2048, 256  # Either makes a few megabytes of intermediate values.
_CORNER_KINDS = 2, 3  # To the prompt encoder a box is two points; 0 is off the object and 1 on it.


class Embedding(NamedTuple):
    """A picture's features at strides of 4, 8 and 16 pixels of the network's input."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


class Network:
    """A SAM 2 model on the best device at hand, in the precision that is quickest there."""

    def __init__(self, model: Sam2Model, dtype: torch.dtype | None = None) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.dtype = dtype or _quickest_dtype(self.device)
        self.size = model.config.prompt_encoder_config.image_size
        self.model = model.requires_grad_(False).to(self.device, torch.float32)

        self.backbone = model.vision_encoder.backbone
        self.patch_positions = self._tensor(self.backbone._get_pos_embed((self.size // 4,) * 2))
        self.cell_positions = self._tensor(model.get_image_wide_positional_embeddings())
        # The prompt encoder keeps its 32 bits: in bfloat16 a box would be off by several pixels.
        model.vision_encoder.to(self.dtype)
        model.mask_decoder.to(self.dtype)
        if self.dtype == torch.bfloat16:
            AttentionInterface.register("grabseg", _chunked_attention)
            self.backbone.set_attn_implementation("grabseg")

    def encode(self, picture: np.ndarray) -> Embedding:
        """The features of an 8-bit RGB picture of `size` x `size` pixels."""
        pixels = self._tensor((picture - _MEAN) / _DEVIATION)[None].permute(0, 3, 1, 2)
        tokens = self.backbone.patch_embed(pixels) + self.patch_positions
        stages = []
        for number, block in enumerate(self.backbone.blocks):
            tokens = torch.cat([block(strip) for strip in _strips(tokens, block.window_size)], 1)
            if number in self.backbone.stage_ends:
                stages.append(tokens)
        return self._neck(*(stage.permute(0, 3, 1, 2) for stage in stages))

    def _neck(self, fine: Tensor, middle: Tensor, coarse: Tensor, top: Tensor) -> Embedding:
        of_top, of_coarse, of_middle, of_fine = self.model.vision_encoder.neck.convs
        decoder = self.model.mask_decoder
        no_earlier_frame = self._tensor(self.model.no_memory_embedding.view(1, -1, 1, 1))
        coarse = of_coarse(coarse) + interpolate(of_top(top), scale_factor=2)
        return Embedding(
            torch.cat([decoder.conv_s0(of_fine(strip)) for strip in fine.chunk(16, 2)], 2),
            decoder.conv_s1(of_middle(middle)),
            coarse + no_earlier_frame,
        )

    def decode(self, embedding: Embedding, prompt: Prompt) -> tuple[np.ndarray, np.ndarray]:
        """The logits of four masks, each size / 4 square, and the IoU that SAM expects of each."""
        decoder = self.model.mask_decoder
        sparse, dense = self._encode_prompt(prompt)
        outputs = decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens
        tokens = torch.cat([*(output.weight for output in outputs), sparse[0, 0]])
        tokens, cells = decoder.transformer(
            tokens[None, None], embedding.coarse + dense, self.cell_positions, None
        )
        quality_token, *mask_tokens = tokens[0, 0, 1:]

        features = cells[0].unflatten(1, embedding.coarse.shape[2:]).permute(0, 3, 1, 2)
        features = decoder.upscale_conv1(features) + embedding.middle
        features = decoder.upscale_conv2(gelu(decoder.upscale_layer_norm(features)))
        features = gelu(features + embedding.fine)[0].permute(1, 2, 0)
        heads = zip(decoder.output_hypernetworks_mlps, mask_tokens, strict=False)
        logits = features @ torch.stack([head(token) for head, token in heads], 1)
        quality = decoder.iou_prediction_head(quality_token)
        return _array(logits.permute(2, 0, 1)), _array(quality)

    def _encode_prompt(self, prompt: Prompt) -> tuple[Tensor, Tensor]:
        places, kinds = list(prompt.points), [int(prompt.on_object)] * len(prompt.points)
        if prompt.corners is not None:
            places, kinds = [*prompt.corners, *places], [*_CORNER_KINDS, *kinds]
        pixels = np.array(places, np.float32) * self.size - 0.5
        inputs = [
            None if values is None else torch.tensor(values, device=self.device)[None, None]
            for values in (pixels, kinds, None, prompt.earlier)
        ]
        sparse, dense = self.model.prompt_encoder(*inputs)
        return self._tensor(sparse), self._tensor(dense)

    def _tensor(self, values: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(values).to(self.device, self.dtype)


def _array(values: Tensor) -> np.ndarray:
    return values.float().contiguous().cpu().numpy()


def _quickest_dtype(device: str) -> torch.dtype:
    """bfloat16 loses no accuracy, but is slower than float32 where a CPU has to emulate it."""
    native = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def _strips(tokens: Tensor, window: int) -> tuple[Tensor, ...]:
    """Rows of whole attention windows, which a block treats apart; window 0 means global."""
    if not window:
        return (tokens,)
    return tokens.split(window * max(_STRIP_TOKENS // (window * tokens.shape[2]), 1), 1)


def _chunked_attention(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float, **_: object
) -> tuple[Tensor, None]:
    """Attention as plain matrix products, which use bfloat16 instructions; torch's own does not."""
    key, value = key.mT.contiguous(), value.contiguous()
    chunks = (query * scaling).split(_QUERY_CHUNK, 2)
    attended = torch.cat([(chunk @ key).softmax(-1) @ value for chunk in chunks], 2)
    return attended.transpose(1, 2), None
