"""The OpenGL plumbing: a context without a screen, programs, and surfaces to draw on."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import moderngl
import numpy as np

from gazeline.geometry.arrays import Floats

SUPERSAMPLING = 2


@cache
def open_context() -> moderngl.Context:
    """The process's context, on a graphics card, or else on Mesa's software renderer."""
    settings: dict[str, Any] = {"backend": "egl"}
    try:
        return moderngl.create_standalone_context(require=330, **settings)
    except Exception as error:  # moderngl raises the base class
        raise OSError(
            f"OpenGL is not available through EGL ({error}). On Debian and Ubuntu: "
            "apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
        ) from error


class Program:
    """A vertex and a fragment shader from the folder `shaders`.

    Args:
        common: start the fragment shader with common.glsl, which declares its outputs.
    """

    def __init__(
        self, context: moderngl.Context, vertex: str, fragment: str, *, common: bool = True
    ) -> None:
        def source(*names: str) -> str:
            folder = files(__package__) / "shaders"
            return "\n".join(["#version 330", *((folder / name).read_text() for name in names)])

        preamble = ["common.glsl"] if common else []
        self.gl = context.program(
            vertex_shader=source(f"{vertex}.vert"),
            fragment_shader=source(*preamble, f"{fragment}.frag"),
        )
        members = {name: self.gl[name] for name in self.gl}
        self._uniforms = {n: m for n, m in members.items() if isinstance(m, moderngl.Uniform)}

    def set(self, values: Mapping[str, Any]) -> None:
        """Assign those of the values that this program uses. Matrices go in transposed."""
        for name, value in values.items():
            if uniform := self._uniforms.get(name):
                if isinstance(value, np.ndarray):
                    uniform.write(value.astype(np.float32).tobytes())
                else:
                    uniform.value = value


class Geometry:
    """Triangles that are replaced from one person or pose to the next."""

    def __init__(self, context: moderngl.Context, layout: tuple[str, ...]) -> None:
        self._context, self._layout, self._count = context, layout, 0
        self._vertices = context.buffer(reserve=1 << 20, dynamic=True)
        self._indices = context.buffer(reserve=1 << 20, dynamic=True)
        self._arrays: dict[Program, moderngl.VertexArray] = {}

    def write(self, vertices: Floats, triangles: Floats | None = None) -> None:
        """New vertices, and unless they stay the same, new triangles (t, 3)."""
        _refill(self._vertices, vertices.astype(np.float32, copy=False))
        if triangles is not None:
            _refill(self._indices, triangles.astype(np.int32))
            self._count = triangles.size

    def draw(self, program: Program) -> None:
        """Draw with whichever of the layout's attributes the program reads."""
        if program not in self._arrays:
            self._arrays[program] = self._context.vertex_array(
                program.gl, [(self._vertices, *self._layout)], self._indices, skip_errors=True
            )
        if self._count:
            self._arrays[program].render(vertices=self._count)


def _refill(buffer: moderngl.Buffer, values: Floats) -> None:
    if values.nbytes > buffer.size:
        buffer.orphan(values.nbytes)
    buffer.write(values.tobytes())


class Canvas:
    """Supersampled light and masks.

    Attributes:
        surface: the skin's place and kind at each pixel, before it is shaded.
        spare: a copy of the light and the masks, for lenses to look through.
    """

    def __init__(self, context: moderngl.Context, size: tuple[int, int]) -> None:
        self._context, self._size = context, size
        large = (size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING)
        self._layers, self.spare = (
            [context.texture(large, 4, dtype=kind) for kind in ("f2", "f1")] for _ in range(2)
        )
        for texture in self.spare:
            texture.repeat_x = texture.repeat_y = False
        self.surface = [context.texture(large, 4, dtype="f4") for _ in range(4)]
        depth = context.depth_renderbuffer(large)
        self.frame = context.framebuffer(self._layers, depth)
        self.surface_frame = context.framebuffer(self.surface, depth)
        self._copies = [
            (context.framebuffer(spare), context.framebuffer(layer))
            for spare, layer in zip(self.spare, self._layers, strict=True)
        ]
        self._pixels = size[0] * size[1]
        self._result = context.buffer(reserve=self._pixels * 12, dynamic=True)

    def confine(self, clip_points: Floats | None) -> None:
        """Draw only within the box round these points (n, 2) of clip space, or again everywhere."""
        large = np.array(self.frame.size)
        corners = np.array([[-1, -1], [1, 1]]) if clip_points is None else clip_points
        low, high = np.clip((np.array([corners.min(0), corners.max(0)]) + 1) / 2, 0, 1) * large
        box = (*low.astype(int).tolist(), *(np.ceil(high) - low // 1).astype(int).tolist())
        self.frame.scissor = self.surface_frame.scissor = box

    def keep_spare(self) -> None:
        """Copy what has been drawn so far."""
        for spare, layer in self._copies:
            self._context.copy_framebuffer(spare, layer)
        self.frame.use()

    def finish(self) -> None:
        """Average the samples and start fetching them, without waiting."""
        for layer, offset in zip(self._layers, (0, self._pixels * 8), strict=True):
            layer.build_mipmaps(0, 1)
            layer.read_into(self._result, level=1, write_offset=offset)

    def read(self) -> tuple[Floats, Floats]:
        """Light with coverage (h, w, 4) in float32, and the masks (3, h, w) in uint8."""
        data, shape = self._result.read(), (self._size[1], self._size[0], 4)
        light = np.frombuffer(data, np.float16, self._pixels * 4).reshape(shape)
        masks = np.frombuffer(data, np.uint8, offset=self._pixels * 8).reshape(shape)
        return np.nan_to_num(light.astype(np.float32), copy=False), masks.transpose(2, 0, 1)[:3]
