"""Multi-head attention and the Transformer, with the key and value caches that decoding keeps."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

from eddy.paddle._base.errors import lacking
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import stageable
from eddy.paddle._nn.containers import LayerList
from eddy.paddle._nn.layer import Layer
from eddy.paddle._nn.layers import Dropout, LayerNorm, Linear
from eddy.paddle._nn.parameters import ParamAttr
from eddy.paddle._ops import creation
from eddy.paddle._ops.activations import ACTIVATIONS
from eddy.paddle._ops.attention import as_bias, attention
from eddy.paddle._ops.dispatch import Input, op
from eddy.paddle._ops.shapes import concat


class Cache(NamedTuple):
    """The keys and values of earlier steps, by batch, head, position and feature."""

    k: Any
    v: Any


class StaticCache(NamedTuple):
    """Keys and values that every step uses as they are."""

    k: Any
    v: Any


@op
def _by_heads(x: Input, heads: int, width: int) -> Any:
    if x.ndim != 3:
        raise ValueError(f"attention takes a batch, positions and features, not {x.ndim} axes")
    batch, length, _ = x.shape
    return xp.copy(xp.swapaxes(xp.reshape(x, (batch, length, heads, width)), 1, 2), order="C")


@op
def _joined_heads(x: Input) -> Any:
    batch, heads, length, width = x.shape
    return xp.reshape(xp.copy(xp.swapaxes(x, 1, 2), order="C"), (batch, length, heads * width))


@op
def _no_positions(x: Input, heads: int, width: int) -> Any:
    return xp.zeros((x.shape[0], heads, 0, width), dtype=x.dtype)


class MultiHeadAttention(Layer):
    Cache, StaticCache = Cache, StaticCache

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if embed_dim <= 0 or num_heads <= 0 or embed_dim % num_heads:
            raise AssertionError(f"{embed_dim} features cannot be shared among {num_heads} heads")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(size, embed_dim, weight_attr, bias_attr)
            for size in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    @stageable
    def compute_kv(self, key: Any, value: Any) -> tuple[Any, Any]:
        sizes = self.num_heads, self.head_dim
        return _by_heads(self.k_proj(key), *sizes), _by_heads(self.v_proj(value), *sizes)

    @stageable
    def gen_cache(self, key: Any, value: Any = None, type: Any = Cache) -> Any:
        if type is StaticCache:
            return StaticCache(*self.compute_kv(key, value))
        if value is not None:
            return Cache(key, value)
        sizes = self.num_heads, self.head_dim
        return Cache(_no_positions(key, *sizes), _no_positions(key, *sizes))

    def forward(
        self,
        query: Any,
        key: Any = None,
        value: Any = None,
        attn_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        queries = _by_heads(self.q_proj(query), self.num_heads, self.head_dim)
        if isinstance(cache, StaticCache):
            keys, values = cache
        else:
            keys, values = self.compute_kv(
                query if key is None else key, query if value is None else value
            )
        if isinstance(cache, Cache):
            keys, values = concat([cache.k, keys], 2), concat([cache.v, values], 2)
            cache = Cache(keys, values)
        bias = None if attn_mask is None else as_bias(attn_mask, queries.dtype)
        mixed, weights = attention((queries, keys, values, bias), self.dropout, self.training)
        output = self.out_proj(_joined_heads(mixed))
        others = ((weights,) if self.need_weights else ()) + (() if cache is None else (cache,))
        return (output, *others) if others else output


def _for_each_part(attr: Any, count: int) -> list[Any]:
    """Take one attribute for each part of a layer, or one for all, whose name is then numbered."""
    if isinstance(attr, (list, tuple)):
        if len(attr) != count:
            raise AssertionError(f"this layer takes {count} attributes, not {len(attr)}")
        return list(attr)
    attr = ParamAttr(attr) if isinstance(attr, str) else attr
    if isinstance(attr, ParamAttr) and attr.name:
        return [dataclasses.replace(attr, name=f"{attr.name}_{at}") for at in range(count)]
    return [attr] * count


class _Block(Layer):
    """Attentions and then a feed-forward network, each on a residual path with a norm."""

    attentions: tuple[str, ...]
    self_attn: MultiHeadAttention
    norm1: LayerNorm
    norm2: LayerNorm
    dropout1: Dropout
    dropout2: Dropout

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        arguments = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        super().__init__()
        if dim_feedforward <= 0:
            raise AssertionError(f"dim_feedforward must be positive, not {dim_feedforward}")
        if activation not in ACTIVATIONS:
            raise AttributeError(lacking(f"the activation {activation!r}"))
        self._config, self.normalize_before = arguments, normalize_before
        count = len(self.attentions) + 1
        *attrs, last = zip(
            *(_for_each_part(a, count) for a in (weight_attr, bias_attr)), strict=True
        )
        rate = dropout if attn_dropout is None else attn_dropout
        for name, attr in zip(self.attentions, attrs, strict=True):
            setattr(self, name, MultiHeadAttention(d_model, nhead, rate, None, None, False, *attr))
        self.linear1 = Linear(d_model, dim_feedforward, *last)
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, *last)
        for at in range(count):
            setattr(self, f"norm{at + 1}", LayerNorm(d_model, layer_norm_eps))
        for at in range(count):
            setattr(self, f"dropout{at + 1}", Dropout(dropout))
        self.activation = ACTIVATIONS[activation]

    @stageable
    def _residual(self, x: Any, norm: Any, dropout: Any, change: Any) -> Any:
        total = x + dropout(change)
        return total if self.normalize_before else norm(total)

    @stageable
    def _attended(
        self, x: Any, attend: Any, norm: Any, dropout: Any, memory: Any, mask: Any, cache: Any
    ) -> tuple[Any, Any]:
        """Without a memory, x attends to itself."""
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        if cache is None:
            change = attend(query, source, source, mask)
        else:
            change, cache = attend(query, source, source, mask, cache)
        return self._residual(x, norm, dropout, change), cache

    @stageable
    def _fed_forward(self, x: Any, norm: Any, dropout: Any) -> Any:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        return self._residual(x, norm, dropout, self.linear2(self.dropout(hidden)))


class TransformerEncoderLayer(_Block):
    attentions = ("self_attn",)

    def forward(self, src: Any, src_mask: Any = None, cache: Any = None) -> Any:
        parts = self.self_attn, self.norm1, self.dropout1
        x, cache = self._attended(src, *parts, None, src_mask, cache)
        x = self._fed_forward(x, self.norm2, self.dropout2)
        return x if cache is None else (x, cache)

    @stageable
    def gen_cache(self, src: Any) -> Any:
        return self.self_attn.gen_cache(src, type=Cache)


class TransformerDecoderLayer(_Block):
    attentions = "self_attn", "cross_attn"
    cross_attn: MultiHeadAttention
    norm3: LayerNorm
    dropout3: Dropout

    def forward(
        self,
        tgt: Any,
        memory: Any,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        growing, fixed = (None, None) if cache is None else cache
        parts = self.self_attn, self.norm1, self.dropout1
        x, growing = self._attended(tgt, *parts, None, tgt_mask, growing)
        parts = self.cross_attn, self.norm2, self.dropout2
        x, fixed = self._attended(x, *parts, memory, memory_mask, fixed)
        x = self._fed_forward(x, self.norm3, self.dropout3)
        return x if cache is None else (x, (growing, fixed))

    @stageable
    def gen_cache(self, memory: Any) -> Any:
        growing = self.self_attn.gen_cache(memory, type=Cache)
        return growing, self.cross_attn.gen_cache(memory, memory, type=StaticCache)


class _Stack(Layer):
    """A layer, and others that are made with the same arguments."""

    def __init__(self, first: Any, num_layers: int, norm: Any) -> None:
        super().__init__()
        self.layers = LayerList(
            type(first)(**first._config) if depth else first for depth in range(num_layers)
        )
        self.num_layers, self.norm = num_layers, norm

    @stageable
    def _through(self, x: Any, cache: Any, *args: Any, **masks: Any) -> Any:
        caches = []
        for depth, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *args, **masks)
            else:
                x, kept = layer(x, *args, **masks, cache=cache[depth])
                caches.append(kept)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    def __init__(self, encoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Any, src_mask: Any = None, cache: Any = None) -> Any:
        return self._through(src, cache, src_mask=src_mask)

    @stageable
    def gen_cache(self, src: Any) -> Any:
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Any,
        memory: Any,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        return self._through(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    @stageable
    def gen_cache(self, memory: Any, do_zip: bool = False) -> Any:
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _for_both_sides(attr: Any) -> tuple[Any, Any]:
    """A list is for self-attention, cross-attention (the same, if left out) and the network."""
    if not isinstance(attr, (list, tuple)):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise AssertionError(f"a Transformer takes one to three attributes, not {len(attr)}")
    return [attr[0], attr[-1]], [attr[0], attr[1 if len(attr) == 3 else 0], attr[-1]]


class Transformer(Layer):
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
    ) -> None:
        super().__init__()
        settings = d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout
        encoding, decoding = zip(*map(_for_both_sides, (weight_attr, bias_attr)), strict=True)
        if custom_encoder is None:
            encoder = TransformerEncoderLayer(*settings, normalize_before, *encoding)
            custom_encoder = TransformerEncoder(encoder, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoder = TransformerDecoderLayer(*settings, normalize_before, *decoding)
            custom_decoder = TransformerDecoder(decoder, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead = d_model, nhead

    def forward(
        self,
        src: Any,
        tgt: Any,
        src_mask: Any = None,
        tgt_mask: Any = None,
        memory_mask: Any = None,
    ) -> Any:
        memory = self.encoder(src, src_mask=src_mask)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: Any) -> Any:
        return creation.triu(creation.full([length, length], -math.inf), 1)
