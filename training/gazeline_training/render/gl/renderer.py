"""Draws a posed, lit person through virtual cameras."""

from dataclasses import dataclass

import moderngl
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.directions import axes_along
from gazeline.geometry.view import View
from gazeline_training.render.gl.projection import clip_from_camera, in_clip_space
from gazeline_training.render.gl.resources import Canvas, Geometry, Program, open_context
from gazeline_training.render.gl.textures import noise_texture, room_texture
from gazeline_training.render.head import props
from gazeline_training.render.head.anatomy import CORNEA_PER_EYEBALL
from gazeline_training.render.head.complexion import MARKS_SIZE, Uniforms
from gazeline_training.render.head.mesh import Mesh
from gazeline_training.render.head.person import Person
from gazeline_training.render.head.posing import PROXY_RADIUS, Pose, proxy_centres, turn_body
from gazeline_training.render.scene.lighting import LIGHTS, Lighting
from gazeline_training.render.scene.scene import Display

_SKIN_LAYOUT = (
    "3f 3f 1f 3f 2f 3f",
    *("position", "normal", "exposure", "rest_position", "lid_place", "tissue"),
)
_TEXTURES = (
    *("shadows", "noise", "room", "marks", "behind", "masks_behind"),
    *(f"surface_{index}" for index in range(4)),
)
_OVER = (moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA, moderngl.ZERO, moderngl.ONE)
_UNMOVED = np.array([0, 0, 0, 1.0])


@dataclass(frozen=True)
class RenderedView:
    """What one view saw.

    Attributes:
        light: (h, w, 3), linear, black where there is no person.
        coverage: (h, w), 1 on the person.
        masks: (2, h, w) uint8, the visible eyeballs and the irises.
        eyes_in_view: (h, w) uint8, where the eyes or their lids show, or a rim before them.
    """

    light: Floats
    coverage: Floats
    masks: Pixels
    eyes_in_view: Pixels

    @property
    def level(self) -> float:
        """The mean light that comes from the person."""
        return float(self.light.mean() / max(self.coverage.mean(), 0.01))


class Renderer:
    """Holds one person on the graphics device: call the setters in order, then `draw`."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._gl = gl = open_context()
        gl.front_face = "cw"  # y points down in the picture
        self._surface = Program(gl, "surface", "surface", common=False)
        self._skin, self._eye = Program(gl, "plain", "skin"), Program(gl, "plain", "eye")
        self._prop, self._lens = Program(gl, "prop", "prop"), Program(gl, "prop", "lens")
        self._lash, self._shadow = Program(gl, "plain", "lash"), Program(gl, "plain", "shadow")
        self._lit = (self._skin, self._eye, self._prop, self._lens)

        self._head = Geometry(gl, _SKIN_LAYOUT)
        self._ball, self._lashes, self._screen = (
            Geometry(gl, ("3f", "position")) for _ in range(3)
        )
        self._screen.write(np.array([[-1, -1, 0], [3, -1, 0], [-1, 3, 0]]), np.arange(3))
        self._hair, self._frame, self._torso, self._occluders, *self._lenses = (
            Geometry(gl, props.LAYOUT) for _ in range(6)
        )
        fixed = (mesh.rest, mesh.signed_lid_distance, mesh.upperness)
        tissue = (mesh.caruncle, mesh.is_mouth, mesh.is_teeth)
        self._skin_vertices = np.column_stack(
            [np.zeros((len(mesh.rest), 7)), *fixed, *tissue]
        ).astype("f4")
        self._head.write(self._skin_vertices, mesh.triangles)
        self._ball.write(props.sphere_points(12, 25, 85), props.grid_triangles(12, 25))

        self._shadow_size = 320 if mesh.whole_head else 160
        shadows = gl.depth_texture((self._shadow_size * LIGHTS, self._shadow_size))
        shadows.compare_func, shadows.filter = "<=", (moderngl.LINEAR, moderngl.LINEAR)
        self._shadow_frame = gl.framebuffer(depth_attachment=shadows)
        self._marks = gl.texture((MARKS_SIZE, MARKS_SIZE), 3)
        self._marks.repeat_x = self._marks.repeat_y = False
        room = gl.texture((1024, 1024), 3, room_texture())
        room.build_mipmaps()
        self._textures = [shadows, gl.texture((256, 256), 4, noise_texture()), room, self._marks]
        for program in (*self._lit, self._lash, self._shadow):
            program.set({name: unit for unit, name in enumerate(_TEXTURES)})
            program.set({"shadow_bias": 1.4, "placement": _UNMOVED})
        self._canvases: dict[tuple[int, tuple[int, int]], Canvas] = {}

    def set_person(self, person: Person) -> None:
        """Take on a person's colours, hair and spectacles."""
        self._person, anatomy = person, person.anatomy
        self._marks.write(person.marks)
        self._skin.set(person.skin)
        self._eye.set(
            person.eyes
            | {
                "eyeball_radius": anatomy.eyeball_radius,
                "cornea_radius": anatomy.eyeball_radius * CORNEA_PER_EYEBALL,
                "iris_radius": anatomy.iris_radius,
            }
        )
        self._lash.set({"lash_colour": person.lash_colour})
        hair = person.hair.triangles
        if not self._mesh.whole_head:
            _, y, z = person.hair.vertices[hair[:, 0], :3].T
            hair = hair[(y > -30) & (y < 110) & (z > 40)]
        self._hair.write(person.hair.vertices, hair)
        if pair := person.spectacles:
            self._frame.write(pair.frame.vertices, pair.frame.triangles)
            for geometry, lens in zip(self._lenses, pair.lenses, strict=True):
                geometry.write(lens.vertices, lens.triangles)
            self._lens.set({"magnification": pair.magnification, "transmission": pair.transmission})
            self._lens.set({"mirroring": pair.mirroring})
        for program in self._lit:
            program.set({"socket_centre": anatomy.eye_centres[1, :2]})

    def set_pose(self, pose: Pose, pupil_radius_mm: float, head_from_body: Floats) -> None:
        """Take on a pose of the person last set."""
        mesh, person, vertices = self._mesh, self._person, pose.vertices
        normals = mesh.normals(vertices)
        self._skin_vertices[:, :3], self._skin_vertices[:, 3:6] = vertices, normals
        self._skin_vertices[:, 6] = mesh.exposure(vertices, normals)
        self._head.write(self._skin_vertices)

        self._eyes: list[Uniforms] = []
        lashes = []
        for eye, proxy in enumerate(proxy_centres(person.anatomy)):
            centre = pose.eye_centres[eye]
            margins = vertices[mesh.upper_lids[eye]], vertices[mesh.lower_lids[eye]]
            lashes += [a.triangles(b, proxy) for a, b in zip(person.lashes, margins, strict=True)]
            upper, lower = (np.polyfit(m[:, 0] - centre[0], m[:, 1], 3)[::-1] for m in margins)
            self._eyes.append(
                {
                    "placement": np.append(proxy, PROXY_RADIUS),
                    "eye_centre": centre,
                    "eye_from_head": pose.eye_from_head[eye].T,
                    "upper_margin": upper,
                    "lower_margin": lower,
                    "pupil_radius": pupil_radius_mm,
                }
            )
        points = np.concatenate(lashes)
        self._lashes.write(points, np.arange(len(points)))
        if mesh.whole_head:
            sphere = props.sphere_points(12, 17)
            rounded_box = np.sign(sphere) * abs(sphere) ** 0.75
            body = turn_body(rounded_box * (215, 230, 105) + (0, -365, -15), head_from_body)
            cloth = np.asarray(person.skin["cloth"])
            torso = props.sheets(body[None], (sphere @ head_from_body.T)[None], cloth, 0)
            self._torso.write(torso.vertices, torso.triangles)

    def set_occluders(self, occluders: props.Prop) -> None:
        """Put these things before the face, in place of the last."""
        self._occluders.write(occluders.vertices, occluders.triangles)

    def set_lighting(self, lighting: Lighting, display: Display, head_from_room: Floats) -> None:
        """Cast the shadows of the current pose."""
        self._lens.set({"display_size": np.array(display.size_cm) * 10})
        self._lens.set({"display_glow": display.glow})
        directions = lighting.directions @ head_from_room.T
        centre, reach = ((0, 0, 40), 170) if self._mesh.whole_head else ((0, 38, 90), 80)
        self._shadow_frame.use()
        self._shadow_frame.clear(depth=1)
        self._gl.enable_only(moderngl.DEPTH_TEST)
        matrices = np.tile(np.eye(4), (LIGHTS, 1, 1))
        for index, (matrix, towards) in enumerate(zip(matrices, directions, strict=True)):
            matrix[:3, :3] = axes_along(-towards, np.array([1, 0.01, 0])) / [
                [reach],
                [reach],
                [300],
            ]
            matrix[:3, 3] = -matrix[:3, :3] @ centre
            self._gl.viewport = (index * self._shadow_size, 0, self._shadow_size, self._shadow_size)
            self._shadow.set({"clip_from_head": matrix.T})
            if self._mesh.whole_head:  # the band is open behind, so its far side casts shadows
                self._gl.enable(moderngl.CULL_FACE)
            self._head.draw(self._shadow)
            self._gl.disable(moderngl.CULL_FACE)
            if self._person.spectacles:
                self._frame.draw(self._shadow)
            self._occluders.draw(self._shadow)
            if index == 0:
                self._hair.draw(self._shadow)
        uniforms = lighting.uniforms | {
            "shadow_from_head": matrices.transpose(0, 2, 1),
            "shadow_softness": lighting.uniforms["shadow_softness"] * 80 / reach,
            "light_directions": directions,
            "light_colours": lighting.colours,
        }
        for program in self._lit:
            program.set(uniforms)

    def draw(self, views: list[View], camera_from_head: Floats, eyes: Floats) -> list[RenderedView]:
        """Draw through each view.

        Args:
            camera_from_head: (4, 4), in mm.
            eyes: (2, 3) in head space, the points that spectacle lenses leave in place.
        """
        canvases = []
        for index, view in enumerate(views):
            if (index, view.size) not in self._canvases:
                self._canvases[index, view.size] = Canvas(self._gl, view.size)
            canvases.append(self._canvases[index, view.size])
            self._draw(canvases[-1], view, camera_from_head, eyes)
        layers = [canvas.read() for canvas in canvases]
        return [
            RenderedView(rgba[..., :3], rgba[..., 3], masks[:2], masks[2]) for rgba, masks in layers
        ]

    def _draw(self, canvas: Canvas, view: View, camera_from_head: Floats, eyes: Floats) -> None:
        if pair := self._person.spectacles:
            # Through the lenses, depth about the eyes' plane shows as much as rays are bent.
            flattened = np.eye(4)
            flattened[2, 2:] = pair.bending, (1 - pair.bending) * eyes[:, 2].mean()
            rims = np.concatenate([lens.vertices[:, :3] for lens in pair.lenses])
            behind_lenses = rims + (rims - eyes.mean(0)) * (0.3, 0.5, 0.3)
            canvas.confine(in_clip_space(np.vstack([rims, behind_lenses]), view, camera_from_head))
            self._draw_bare(canvas, view, camera_from_head @ flattened)
            canvas.keep_spare()
            canvas.confine(None)
        clip = self._draw_bare(canvas, view, camera_from_head)
        if pair:
            self._lens.set({"camera_from_head": camera_from_head.T})
            for lens, eye_centre in zip(self._lenses, eyes, strict=True):
                x, y, _, w = clip @ np.append(eye_centre, 1)
                self._lens.set({"eye_uv": np.array([x, y]) / w / 2 + 0.5})
                lens.draw(self._lens)
            self._prop.set({"is_rim": 1.0})
            self._frame.draw(self._prop)
            self._prop.set({"is_rim": 0.0})
        canvas.finish()

    def _draw_bare(self, canvas: Canvas, view: View, camera_from_head: Floats) -> Floats:
        """Draw the person without their spectacles. Gives the matrix (4, 4) into clip space."""
        gl, viewer = self._gl, np.linalg.inv(camera_from_head)[:3, 3]
        clip = clip_from_camera(view, float(np.linalg.norm(viewer))) @ camera_from_head
        for program in (*self._lit, self._lash, self._surface):
            program.set({"clip_from_head": clip.T, "viewer": viewer})
        self._skin.set({"clip_from_head": np.eye(4)})  # it is drawn over the whole picture
        for unit, texture in enumerate((*self._textures, *canvas.spare, *canvas.surface)):
            texture.use(unit)
        canvas.frame.clear(depth=1)
        canvas.surface_frame.use()
        canvas.surface_frame.clear(depth=1)

        gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        self._head.draw(self._surface)
        canvas.frame.use()
        gl.enable_only(moderngl.NOTHING)
        self._screen.draw(self._skin)
        gl.enable_only(moderngl.DEPTH_TEST)
        for eye in self._eyes:
            self._eye.set(eye)
            self._ball.draw(self._eye)
        self._torso.draw(self._prop)
        self._hair.draw(self._prop)
        self._occluders.draw(self._prop)
        gl.enable(moderngl.BLEND)
        gl.blend_func = _OVER  # type: ignore[assignment]
        self._lashes.draw(self._lash)
        gl.disable(moderngl.BLEND)
        return clip
