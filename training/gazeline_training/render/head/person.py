"""A whole person, from a seed."""

from dataclasses import dataclass, replace

import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline_training.render.head import complexion
from gazeline_training.render.head.anatomy import Anatomy, random_anatomy
from gazeline_training.render.head.complexion import Uniforms
from gazeline_training.render.head.hair import Lashes, drooping, random_hair, random_lashes
from gazeline_training.render.head.mesh import Mesh
from gazeline_training.render.head.occluders import FaceMask, random_face_mask
from gazeline_training.render.head.props import Prop
from gazeline_training.render.head.spectacles import Spectacles, as_sunglasses, random_spectacles

_MM_PER_DIOPTRE = 0.25


@dataclass(frozen=True)
class Person:
    """All that stays the same from one picture of someone to the next.

    Attributes:
        skin_tone: from 0, the palest, to 1, the darkest.
        lashes: of the upper and the lower lid.
        lash_colour: (4,), linear RGB and opacity.
    """

    anatomy: Anatomy
    skin_tone: float
    skin: Uniforms
    eyes: Uniforms
    marks: Pixels
    hair: Prop
    lashes: list[Lashes]
    lash_colour: Floats
    spectacles: Spectacles | None
    face_mask: FaceMask | None = None


def random_person(
    mesh: Mesh,
    identity: int,
    spectacles: bool | None = None,
    *,
    sunglasses: bool = False,
    face_mask: bool = False,
    drooping_lashes: bool = False,
) -> Person:
    """The person with this number. `spectacles` puts a pair on or takes it off."""
    random = np.random.default_rng([identity, 0])
    anatomy = random_anatomy(mesh, random)
    landmarks = anatomy.vertices[mesh.landmarks]
    tone, made_up = random.random() ** 1.4, random.random() < 0.22
    skin, hair = complexion.skin_colour(tone, random), complexion.hair_colour(tone, random)
    pair = random_spectacles(anatomy.eye_centres, landmarks, random)
    habitually = random.random() < 0.4
    if habitually:  # a short-sighted eye is longer, and stands further out of its socket
        forward = np.array([0, 0, -_MM_PER_DIOPTRE * pair.dioptres])
        anatomy = replace(anatomy, eye_centres=anatomy.eye_centres + forward)
    outfit = np.random.default_rng([identity, 6])
    if sunglasses:
        pair, spectacles = as_sunglasses(pair, outfit), True
    lash = np.full(3, 0.004) if made_up else np.minimum(hair * 0.35, 0.07)
    person = Person(
        anatomy,
        tone,
        complexion.skin_uniforms(skin, hair, anatomy.monolid, made_up, random),
        complexion.eye_uniforms(tone, anatomy.monolid, random),
        complexion.paint_marks(mesh.rest[mesh.landmarks], random),
        random_hair(landmarks, hair, random),
        random_lashes(random, made_up, anatomy.monolid),
        np.append(lash, random.uniform(0.6, 0.9) if made_up else random.uniform(0.35, 0.8)),
        pair if (habitually if spectacles is None else spectacles) else None,
        random_face_mask(outfit) if face_mask else None,
    )
    if not drooping_lashes:
        return person
    upper, lower = person.lashes
    return replace(person, lashes=[drooping(upper, outfit), lower])
